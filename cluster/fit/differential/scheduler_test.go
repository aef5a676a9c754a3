package differential

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/storage/ephemeral"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/cluster/fit/internal/scene"
	"github.com/archscaler/archscaler/internal/testcluster"
)

// oracle asks the real scheduler. An extender runs after all of the scheduler's
// own filters. Ours turns down each node that has passed them, with a reason
// that names it. So nothing is ever bound, and a pod's one failed attempt tells
// the verdict on every node.
type oracle struct {
	*testcluster.Cluster
	t        *testing.T
	extender *httptest.Server
	minor    int
}

func newOracle(t *testing.T) *oracle {
	c, err := testcluster.Start(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	o := &oracle{Cluster: c, t: t, extender: httptest.NewServer(http.HandlerFunc(refuseAll))}
	t.Cleanup(o.extender.Close)
	version, err := c.Kube.Discovery().ServerVersion()
	must(t, err)
	parsed, err := utilversion.Parse(version.GitVersion)
	must(t, err)
	o.minor = int(parsed.Minor())
	return o
}

func passed(node string) string { return "passed[" + node + "]" }

func refuseAll(w http.ResponseWriter, r *http.Request) {
	var asked struct{ NodeNames []string }
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer := struct {
		NodeNames                  []string
		FailedAndUnresolvableNodes map[string]string
	}{[]string{}, map[string]string{}}
	for _, node := range asked.NodeNames {
		answer.FailedAndUnresolvableNodes[node] = passed(node)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// ask returns the scheduler's message for each probe. It is started only once
// the scene stands, so it cannot judge from a stale cache.
func (o *oracle) ask(s scene.Scene) map[string]string {
	o.StopControllers()
	must(o.t, o.Reset(o.t.Context()))
	o.setUp(s)
	must(o.t, o.StartScheduler(fmt.Sprintf(
		"extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 2m}]", o.extender.URL)))

	messages := map[string]string{}
	must(o.t, wait.PollUntilContextTimeout(o.t.Context(), 200*time.Millisecond, 3*time.Minute, false, func(ctx context.Context) (bool, error) {
		pending, err := o.Kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
		if err != nil {
			return false, err
		}
		for _, pod := range pending.Items {
			for _, c := range pod.Status.Conditions {
				if c.Reason != corev1.PodReasonUnschedulable {
					return false, fmt.Errorf("pod %s: %s: %s", pod.Name, c.Reason, c.Message)
				}
				messages[pod.Name] = c.Message
			}
		}
		return len(messages) == len(s.Probes), o.Err()
	}))
	return messages
}

// setUp creates the pods last, since their admission reads the rest.
func (o *oracle) setUp(s scene.Scene) {
	stage := func(object scene.Object) int {
		switch object.(type) {
		case *corev1.Namespace:
			return 0
		case *corev1.Pod:
			return 2
		}
		return 1
	}
	for current := range 3 {
		var group errgroup.Group
		group.SetLimit(8)
		for _, object := range s.Objects {
			if stage(object) == current {
				group.Go(func() error {
					if err := o.create(o.t.Context(), object); err != nil {
						return fmt.Errorf("create %T %s: %w", object, object.GetName(), err)
					}
					return nil
				})
			}
		}
		must(o.t, group.Wait())
	}
}

// create also does the work of the stopped controllers.
func (o *oracle) create(ctx context.Context, wanted scene.Object) error {
	object := wanted.DeepCopyObject().(client.Object)
	object.SetResourceVersion("")
	err := o.Client.Create(ctx, object)
	if err != nil {
		return err
	}
	switch created := object.(type) {
	case *corev1.Namespace:
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: created.Name, Name: "default"}}
		err = client.IgnoreAlreadyExists(o.Client.Create(ctx, account))
	case *corev1.Node:
		created.Spec.Taints = slices.DeleteFunc(created.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		err = o.Client.Update(ctx, created)
	case *corev1.Pod:
		err = o.finishPod(ctx, created, wanted.(*corev1.Pod).Status)
	}
	if err == nil && wanted.GetDeletionTimestamp() != nil {
		err = o.Client.Delete(ctx, object)
	}
	return err
}

func (o *oracle) finishPod(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec}
		claim.Namespace, claim.Name = pod.Namespace, ephemeral.VolumeClaimName(pod, &volume)
		claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
		if err := o.Client.Create(ctx, claim); err != nil {
			return err
		}
	}
	if status.Phase == "" {
		return nil
	}
	status.QOSClass = pod.Status.QOSClass
	status.DeepCopyInto(&pod.Status)
	return o.Client.Status().Update(ctx, pod)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
