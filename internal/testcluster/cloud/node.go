package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GPU is the resource that nodes advertise their GPUs as.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// An OpenShift worker's limits, and what its system reservation and eviction threshold keep back.
const (
	maxPods           = 250
	reservedMilliCPU  = 500
	reservedMemoryMiB = 1024 + 100
	reservedDiskBytes = 1 << 30
)

// syncNode takes an instance's node through its boot, a step at a time.
func (c *Cloud) syncNode(ctx context.Context, name cache.ObjectName) error {
	instance, ok := c.instance(name.Name)
	if !ok {
		return nil
	}
	b := c.Behavior(instance.Pool)
	boot := b.MinBoot + scale(max(0, b.MaxBoot-b.MinBoot), instance.bootLuck)
	if instance.Registered.IsZero() {
		if b.NeverRegisters || !c.nodeLoop.Due(name, instance.launched.Add(scale(boot, 0.3+0.3*instance.registerLuck))) {
			return nil
		}
		return c.register(ctx, instance, b)
	}
	if instance.ready.IsZero() {
		// However late a busy machine runs the link, some of the boot follows it, as in real life.
		if b.NeverReady || instance.linked.IsZero() ||
			!c.nodeLoop.Due(name, instance.launched.Add(boot)) || !c.nodeLoop.Due(name, instance.linked.Add(boot/3)) {
			return nil
		}
		instance.ready = time.Now()
		c.edit(name.Name, func(i *Instance) { i.ready = instance.ready })
	}
	return c.report(ctx, name, instance, b)
}

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }

func (c *Cloud) register(ctx context.Context, instance Instance, b Behavior) error {
	_, err := c.kube.CoreV1().Nodes().Create(ctx, newNode(instance, b), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if _, alive := c.instance(instance.Node); !alive { // terminated while registering
		return client.IgnoreNotFound(c.kube.CoreV1().Nodes().Delete(ctx, instance.Node, metav1.DeleteOptions{}))
	}
	c.edit(instance.Node, func(i *Instance) { i.Registered = time.Now() })
	c.wake(instance.Node)
	return nil
}

// report keeps a booted node up to date. It makes one write, whose event brings the next.
func (c *Cloud) report(ctx context.Context, name cache.ObjectName, instance Instance, b Behavior) error {
	node, err := c.nodes.Get(name.Name)
	if err != nil {
		return err
	}
	node = node.DeepCopy()
	_, hasGPUs := node.Status.Capacity[GPU]
	switch {
	case Readiness(node) != instance.health:
		node.Status.Conditions = conditions(instance.health)
		_, err = c.kube.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	case instance.shape.gpus > 0 && !hasGPUs && c.nodeLoop.Due(name, instance.ready.Add(b.GPUDelay)):
		node.Status.Capacity[GPU] = *resource.NewQuantity(instance.shape.gpus, resource.DecimalSI)
		node.Status.Allocatable[GPU] = node.Status.Capacity[GPU]
		_, err = c.kube.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	case b.StartupTaint != "" && !instance.startupTaintLifted && c.nodeLoop.Due(name, instance.ready.Add(b.StartupTaintDelay)):
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == b.StartupTaint })
		_, err = c.kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		c.edit(name.Name, func(i *Instance) { i.startupTaintLifted = err == nil })
	}
	return err
}

// Readiness returns the status of a node's Ready condition.
func Readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

func conditions(ready corev1.ConditionStatus) []corev1.NodeCondition {
	reason := map[corev1.ConditionStatus]string{
		corev1.ConditionTrue:    "KubeletReady",
		corev1.ConditionFalse:   "KubeletNotReady",
		corev1.ConditionUnknown: "NodeStatusUnknown",
	}[ready]
	now := metav1.Now()
	return []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, Reason: reason, LastHeartbeatTime: now, LastTransitionTime: now}}
}

func newNode(i Instance, b Behavior) *corev1.Node {
	memoryMiB, disk := i.shape.memoryMiB*b.MemoryPercent/100, i.DiskGiB<<30
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: i.Node, Labels: nodeLabels(i)},
		Spec:       corev1.NodeSpec{ProviderID: i.ProviderID},
		Status: corev1.NodeStatus{
			Capacity:    resources(i.shape.cpus*1000, memoryMiB, disk),
			Allocatable: resources(i.shape.cpus*1000-reservedMilliCPU, memoryMiB-reservedMemoryMiB, disk-disk/10-reservedDiskBytes),
			Conditions:  conditions(corev1.ConditionFalse),
			Addresses:   []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: i.IP}},
			NodeInfo:    corev1.NodeSystemInfo{Architecture: i.shape.arch, OperatingSystem: "linux"},
		},
	}
	if b.StartupTaint != "" {
		node.Spec.Taints = []corev1.Taint{{Key: b.StartupTaint, Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

func resources(milliCPU, memoryMiB, diskBytes int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(memoryMiB<<20, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(diskBytes, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(maxPods, resource.DecimalSI),
	}
}

func nodeLabels(i Instance) map[string]string {
	return map[string]string{
		corev1.LabelHostname:                i.Node,
		corev1.LabelArchStable:              i.shape.arch,
		"beta.kubernetes.io/arch":           i.shape.arch,
		corev1.LabelOSStable:                "linux",
		"beta.kubernetes.io/os":             "linux",
		corev1.LabelInstanceTypeStable:      i.Type,
		corev1.LabelInstanceType:            i.Type,
		corev1.LabelTopologyRegion:          i.Region,
		corev1.LabelFailureDomainBetaRegion: i.Region,
		corev1.LabelTopologyZone:            i.Zone,
		corev1.LabelFailureDomainBetaZone:   i.Zone,
		"topology.ebs.csi.aws.com/zone":     i.Zone,
		"topology.k8s.aws/zone-id":          "sim1-az" + strings.TrimPrefix(i.Zone, i.Region),
		"node-role.kubernetes.io/worker":    "",
		"node.openshift.io/os_id":           "rhcos",
	}
}
