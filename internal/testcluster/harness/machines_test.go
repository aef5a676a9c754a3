package harness

import (
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/machineapi"
)

func TestMain(m *testing.M) { Main(m) }

func TestScalingAPoolRunsAPendingPod(t *testing.T) {
	e := New(t)
	e.ApplyExample("one-arm-pod")
	e.Create(DaemonSet("agent", Tolerating("")))
	e.AwaitUnschedulable("", 1)
	e.Scale("batch-arm64", 1)

	pod, node := e.AwaitReady("", 1)[0], e.AwaitNodes("batch-arm64", 1)[0]
	e.AwaitReady("agent", 1)
	if pod.Spec.NodeName != node.Name {
		t.Errorf("the pod runs on %s, want %s", pod.Spec.NodeName, node.Name)
	}
	if got := node.Status.Allocatable; got.Cpu().String() != "3500m" || got.Memory().String() != "14440Mi" {
		t.Errorf("allocatable = %s and %s, want 3500m and 14440Mi", got.Cpu(), got.Memory())
	}
	if m := e.AwaitMachines("batch-arm64", 1, machinev1.PhaseRunning)[0]; m.Status.NodeRef.Name != node.Name || *m.Spec.ProviderID != node.Spec.ProviderID {
		t.Errorf("machine %s is not linked to node %s", m.Name, node.Name)
	}
}

func TestANodeArrivesInSteps(t *testing.T) {
	const startup = "startup-taint.cluster-autoscaler.kubernetes.io/driver"
	e := New(t)
	e.Cloud.Configure("gpu", func(b *cloud.Behavior) {
		b.NeverRegisters, b.StartupTaint = true, startup
		b.LinkDelay, b.GPUDelay, b.StartupTaintDelay = cloud.Forever, cloud.Forever, cloud.Forever
	})
	e.AddPools(Pool{
		Name: "gpu", Type: "g4dn.xlarge", Replicas: 1,
		Labels: map[string]string{"team": "ml"}, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
	})
	e.AwaitMachines("gpu", 1, machinev1.PhaseProvisioned)

	e.Cloud.Configure("gpu", func(b *cloud.Behavior) { b.NeverRegisters = false })
	e.Await("a node", func() bool { return len(e.Nodes("gpu")) == 1 })
	if node := &e.Nodes("gpu")[0]; cloud.Readiness(node) != corev1.ConditionFalse || node.Labels["team"] != "" || HasTaint(node, "gpu") {
		t.Errorf("a new node should be NotReady and lack its template:\n%v", node)
	}

	e.Cloud.Configure("gpu", func(b *cloud.Behavior) { b.LinkDelay = 0 })
	node := &e.AwaitNodes("gpu", 1)[0]
	if _, hasGPU := node.Status.Allocatable[cloud.GPU]; hasGPU || node.Labels["team"] != "ml" || !HasTaint(node, "gpu") || !HasTaint(node, startup) {
		t.Errorf("a Ready node should have its template and startup taint, but no GPU:\n%v", node)
	}

	e.Cloud.Configure("gpu", func(b *cloud.Behavior) { b.GPUDelay, b.StartupTaintDelay = 0, 0 })
	e.Create(Pod("train", GPUs(1), Tolerating("gpu")))
	e.AwaitReady("train", 1)

	e.Edit(node, func() { node.Spec.Taints = nil })
	e.Await("the template's taint to return", func() bool { return HasTaint(&e.Nodes("gpu")[0], "gpu") })
	e.Cloud.SetReady(node.Name, corev1.ConditionUnknown)
	e.Await("the unreachable taint", func() bool { return HasTaint(&e.Nodes("gpu")[0], corev1.TaintNodeUnreachable) })
	e.Cloud.Terminate(node.Name)
	e.AwaitMachines("gpu", 1, machinev1.PhaseFailed)
}

func TestOutOfStock(t *testing.T) {
	e := New(t)
	e.Cloud.Configure("refused", func(b *cloud.Behavior) { b.Stock = cloud.Refused })
	e.Cloud.Configure("exhausted", func(b *cloud.Behavior) { b.Stock = cloud.Exhausted })
	e.AddPools(Pool{Name: "refused", Type: "m7g.large", Replicas: 1}, Pool{Name: "exhausted", Type: "m7g.large", Replicas: 1})
	failed := e.AwaitMachines("refused", 1, machinev1.PhaseFailed)[0]
	e.Await("the provider's condition", func() bool {
		status := e.AwaitMachines("exhausted", 1, machinev1.PhaseProvisioning)[0].Status
		return status.ProviderStatus != nil && strings.Contains(string(status.ProviderStatus.Raw), "InsufficientInstanceCapacity")
	})

	e.Cloud.Configure(".*", func(b *cloud.Behavior) { b.Stock = cloud.InStock })
	e.AwaitNodes("exhausted", 1)
	if now := e.AwaitMachines("refused", 1, machinev1.PhaseFailed)[0]; now.UID != failed.UID {
		t.Error("a Failed machine was replaced")
	}
}

func TestDeletingAMachineDrainsWithinTheBudget(t *testing.T) {
	e := New(t)
	e.AddPools(Pool{Name: "a", Type: "m6i.large", Replicas: 2})
	e.AwaitNodes("a", 2)
	budget := Budget("web", 2)
	e.Create(Deployment("web", 2, OnePerNode), budget)
	e.AwaitReady("web", 2)

	target := &e.MachinesOf("a")[0]
	e.Edit(target, func() { metav1.SetMetaDataAnnotation(&target.ObjectMeta, machineapi.DeleteAnnotation, "yes") })
	e.Scale("a", 3) // a round trip, in which the controller's cache sees the annotation
	e.AwaitNodes("a", 3)
	e.Scale("a", 2)
	e.Await("the cordon", func() bool {
		return slices.ContainsFunc(e.Nodes("a"), func(n corev1.Node) bool { return n.Name == target.Status.NodeRef.Name && n.Spec.Unschedulable })
	})
	e.Consistently("the budget holds", time.Second, func() bool { return len(e.Seen.Departures()) == 0 })

	e.Edit(budget, func() { budget.Spec = Budget("web", 1).Spec })
	e.AwaitMachines("a", 2, machinev1.PhaseRunning)
	e.AwaitNodes("a", 2)
	e.AwaitReady("web", 2)
	if evictions := e.Seen.Evictions(); len(evictions) != 1 || evictions[0].Pod.Spec.NodeName != target.Status.NodeRef.Name {
		t.Errorf("got %d evictions, want one from the annotated machine", len(evictions))
	}
	if peak, breaches := e.Seen.PeakReplicas("a"), e.Seen.BudgetBreaches(); peak != 3 || len(breaches) > 0 {
		t.Errorf("peak = %d, breaches = %q; want 3 and none", peak, breaches)
	}
}

func TestADecrementCanOvertakeTheAnnotation(t *testing.T) {
	e := New(t)
	e.AddPools(Pool{Name: "a", Type: "m6i.large", Replicas: 1})
	e.AwaitNodes("a", 1)
	target := &e.MachinesOf("a")[0]
	e.Cloud.Configure("a", func(b *cloud.Behavior) { b.NeverRegisters = true })
	e.Scale("a", 2)
	e.Await("a second replica", func() bool { return e.MachineSet("a").Status.Replicas == 2 })

	e.MachineAPI.SetCacheLag(cloud.Forever)
	e.Edit(target, func() { metav1.SetMetaDataAnnotation(&target.ObjectMeta, machineapi.DeleteAnnotation, "yes") })
	e.Scale("a", 1)
	if left := e.AwaitMachines("a", 1, machinev1.PhaseRunning)[0]; left.Name != target.Name {
		t.Errorf("%s is left, want the annotated %s", left.Name, target.Name)
	}
}

func TestAPoolOfAnotherAuthorityIsPaused(t *testing.T) {
	e := New(t)
	e.Must(e.SetFeatureSet(t.Context(), testcluster.TechPreview))
	set := Pool{Name: "a", Type: "m6i.large", Replicas: 1}.MachineSet()
	set.Spec.AuthoritativeAPI = machinev1.MachineAuthorityClusterAPI
	e.Create(set)
	e.Await("the Paused condition", func() bool { return len(e.MachineSet("a").Status.Conditions) == 1 })
	if machines := e.MachinesOf("a"); len(machines) > 0 {
		t.Errorf("a paused pool got %d machines", len(machines))
	}
	e.Edit(set, func() { set.Spec.AuthoritativeAPI = machinev1.MachineAuthorityMachineAPI })
	e.AwaitNodes("a", 1)
}
