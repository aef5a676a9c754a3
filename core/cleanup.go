package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/actuate"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/lease"
)

// Cleanup removes all that a controller keeps on a cluster, and calls off its
// unfinished removals. It holds the controller's lease meanwhile, and tries
// until ctx ends. The config stays.
func Cleanup(ctx context.Context, options Options) error {
	c := newController(options)
	stopEvents, err := c.connect()
	if err != nil {
		return err
	}
	defer stopEvents()
	return lease.Retire(ctx, c.kube.CoordinationV1(), c.Namespace, leaseName, c.cleanUp)
}

func (c *controller) cleanUp(ctx context.Context) error {
	if err := c.startWatch(ctx, c.store); err != nil {
		return err
	}
	defer c.watch.Stop()
	actuator := actuate.New(c.kube, c.scaler, c.events, c.metrics, c.Log)
	memory, err := plan.ReadMemory(c.store.Snapshot().ConfigMaps[plan.MemoryConfigMap])
	if err != nil {
		c.Log.Warn("nominations are left to the scheduler, as the stored state cannot be read", "cause", err)
	}
	if err := errors.Join(c.ungate(ctx), actuator.Release(ctx, memory.Steered()), c.withdraw(ctx, actuator)); err != nil {
		return err
	}
	// The state goes last, since another try would need it.
	for _, name := range []string{statusConfigMap, plan.MemoryConfigMap} {
		if err := c.kube.CoreV1().ConfigMaps(c.Namespace).Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete ConfigMap %s: %w", name, err)
		}
	}
	return nil
}

// withdraw acts until the cluster shows no mark of ours.
func (c *controller) withdraw(ctx context.Context, actuator *actuate.Actuator) error {
	defer actuator.Wait()
	for rest := minRest; ; rest = min(2*rest, failureRest) {
		actions := plan.Withdraw(c.store.Snapshot())
		marked := strings.Join(markedObjects(actions), ", ")
		if marked == "" {
			return nil
		}
		c.Log.Info("taking our marks off", "objects", marked)
		actuator.Apply(ctx, actions)
		if !sleep(ctx, rest) {
			return fmt.Errorf("marks may be left on %s: %w", marked, context.Cause(ctx))
		}
	}
}

func markedObjects(actions plan.Actions) (names []string) {
	for _, marking := range actions.Marks {
		names = append(names, "node "+marking.Node.Name)
	}
	for _, machine := range actions.Keep {
		names = append(names, "machine "+machine.Name)
	}
	for _, pool := range actions.Settle {
		names = append(names, string(pool))
	}
	return names
}

// ungate lifts our scheduling gates, which nobody else would.
func (c *controller) ungate(ctx context.Context) error {
	pending := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, options)
	})
	var failures []error
	err := pending.EachListItem(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="}, func(object runtime.Object) error {
		pod := object.(*corev1.Pod)
		for _, gate := range pod.Spec.SchedulingGates {
			if strings.HasPrefix(gate.Name, "archscaler.io/") {
				failures = append(failures, c.liftGate(ctx, pod, gate.Name))
			}
		}
		return nil
	})
	return errors.Join(append(failures, err)...)
}

func (c *controller) liftGate(ctx context.Context, pod *corev1.Pod, gate string) error {
	patch, err := json.Marshal(map[string]map[string][]map[string]string{
		"spec": {"schedulingGates": {{"name": gate, "$patch": "delete"}}},
	})
	if err == nil {
		_, err = c.kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("lift the gate %s of pod %s/%s: %w", gate, pod.Namespace, pod.Name, err)
	}
	return nil
}
