package clusterapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

const (
	machineFinalizer = "machine." + Group
	// kubeletLabels stands in for the flag --node-labels of a bootstrap config.
	kubeletLabels = "testcluster.archscaler.io/kubelet-labels"
	terminated    = "InstanceTerminated"
	launchRetry   = 500 * time.Millisecond
)

// syncMachine takes a machine one step on. The event of each write brings the next step.
func (s *Simulator) syncMachine(ctx context.Context, m *object) error {
	instance, launched := s.cloud.InstanceOf(cache.MetaObjectToName(m).String())
	phase, providerID := field[string](m, "status.phase"), field[string](m, "spec.providerID")
	switch {
	case deleting(m) && phase != "Deleting":
		return s.setPhase(ctx, m, "Deleting")
	case deleting(m):
		return s.dismantle(ctx, m, instance.Node)
	case !launched && providerID != "":
		return s.reportUnready(ctx, m, terminated, "")
	case !launched:
		return s.launch(ctx, m)
	case providerID == "":
		setField(m, "spec.providerID", instance.ProviderID)
		return s.update(ctx, m)
	case phase == "" || phase == "Provisioning":
		setInfrastructureReady(m, metav1.ConditionTrue, "Ready", "")
		return s.setPhase(ctx, m, "Provisioned")
	}
	return s.link(ctx, m, instance)
}

// launch retries every error, as the AWS provider does.
func (s *Simulator) launch(ctx context.Context, m *object) error {
	templates := schema.GroupVersionResource{Group: infrastructureGroup, Version: "v1beta2", Resource: "awsmachinetemplates"}
	name := cache.MetaObjectToName(m)
	template, err := s.management.Resource(templates).Namespace(name.Namespace).Get(ctx, field[string](m, "spec.infrastructureRef.name"), metav1.GetOptions{})
	if err == nil {
		zone := field[string](m, "spec.failureDomain")
		_, err = s.cloud.Launch(cloud.Order{
			Machine: name.String(),
			Pool:    m.GetLabels()[PoolLabel],
			Type:    field[string](template, "spec.template.spec.instanceType"),
			Region:  strings.TrimRight(zone, "abcdef"),
			Zone:    zone,
			Spot:    field[any](template, "spec.template.spec.spotMarketOptions") != nil,
			DiskGiB: field[int64](template, "spec.template.spec.rootVolume.size"),
		})
	}
	if err == nil {
		return nil // the cloud wakes the machine
	}
	s.loops[machineKind].AddAfter(name, launchRetry)
	setField(m, "status.phase", "Provisioning")
	return s.reportUnready(ctx, m, "InstanceProvisionFailed", "failed to create AWSMachine instance: "+err.Error())
}

// Lost reports whether a machine shows that its instance has vanished.
func Lost(m *object) bool { return infrastructureReason(m) == terminated }

func infrastructureReason(m *object) string {
	for _, condition := range field[[]any](m, "status.conditions") {
		return field[string](&object{Object: condition.(map[string]any)}, "reason")
	}
	return ""
}

func setInfrastructureReady(m *object, status metav1.ConditionStatus, reason, message string) {
	condition := map[string]any{
		"type": "InfrastructureReady", "status": string(status), "reason": reason,
		"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
	}
	// Only v1beta2 requires a message, and only v1beta1 refuses an empty one.
	if message != "" || m.GroupVersionKind().Version == "v1beta2" {
		condition["message"] = message
	}
	setField(m, "status.conditions", []any{condition})
}

func (s *Simulator) reportUnready(ctx context.Context, m *object, reason, message string) error {
	if infrastructureReason(m) == reason {
		return nil
	}
	setInfrastructureReady(m, metav1.ConditionFalse, reason, message)
	return s.setPhase(ctx, m, field[string](m, "status.phase"))
}

func (s *Simulator) setPhase(ctx context.Context, m *object, phase string) error {
	setField(m, "status.phase", phase)
	_, err := s.api(m).UpdateStatus(ctx, m, metav1.UpdateOptions{})
	return err
}

// link gives a node its machine's annotations and taints, and those labels that reach it.
func (s *Simulator) link(ctx context.Context, m *object, instance cloud.Instance) error {
	linked, due := field[string](m, "status.nodeRef.name") != "", instance.Registered.Add(s.cloud.Behavior(instance.Pool).LinkDelay)
	if instance.Registered.IsZero() || !linked && !s.loops[machineKind].Due(cache.MetaObjectToName(m), due) {
		return nil
	}
	cached, err := s.cloud.Node(instance.Node)
	if err != nil {
		return err
	}
	if !linked {
		setField(m, "status.nodeRef.name", cached.Name)
		return s.setPhase(ctx, m, "Running")
	}
	if node := linkedNode(cached, m, instance); !equality.Semantic.DeepEqual(node, cached) {
		if _, err := s.workload.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	s.cloud.MarkLinked(cached.Name)
	return nil
}

func linkedNode(node *corev1.Node, m *object, instance cloud.Instance) *corev1.Node {
	node = node.DeepCopy()
	flagged, _ := labels.ConvertSelectorToLabelsMap(m.GetAnnotations()[kubeletLabels]) // written by Convert
	node.Labels = labels.Merge(node.Labels, flagged)
	for key, value := range m.GetLabels() {
		if reachesNode(key) {
			node.Labels[key] = value
		}
	}
	if instance.Spot {
		node.Labels[prefix+"interruptible"] = ""
	}
	node.Annotations = labels.Merge(node.Annotations, labels.Set{
		prefix + "machine": m.GetName(), prefix + "cluster-namespace": m.GetNamespace(), prefix + "cluster-name": field[string](m, "spec.clusterName"),
	})
	for _, item := range field[[]any](m, "spec.taints") {
		t := &object{Object: item.(map[string]any)}
		taint := corev1.Taint{Key: field[string](t, "key"), Value: field[string](t, "value"), Effect: corev1.TaintEffect(field[string](t, "effect"))}
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	return node
}

func reachesNode(label string) bool {
	return slices.ContainsFunc([]string{"node-role.kubernetes.io/", "node-restriction.kubernetes.io/", "node." + prefix},
		func(domain string) bool { return strings.HasPrefix(label, domain) })
}

// dismantle drains a deleted machine, then removes its instance, node and finalizer.
func (s *Simulator) dismantle(ctx context.Context, m *object, node string) error {
	if !slices.Contains(m.GetFinalizers(), machineFinalizer) {
		return nil
	}
	if linked := field[string](m, "status.nodeRef.name"); linked != "" {
		if node = linked; !annotated(m, machineFinalizer+"/exclude-node-draining") {
			if err := s.cloud.Drain(ctx, node); err != nil {
				return fmt.Errorf("drain: %w", err)
			}
		}
	}
	if node != "" {
		s.cloud.Terminate(node)
		if err := s.workload.CoreV1().Nodes().Delete(ctx, node, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	m.SetFinalizers(slices.DeleteFunc(m.GetFinalizers(), func(f string) bool { return f == machineFinalizer }))
	return s.update(ctx, m)
}
