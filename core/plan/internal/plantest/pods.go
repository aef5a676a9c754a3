package plantest

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// GPU is the resource of a GPU node.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// Pods are some pods of one workload.
type Pods []*corev1.Pod

// Option changes a pod that is being built.
type Option func(*corev1.Pod)

// Pods adds a ReplicaSet and its unschedulable pods "<app>-0" and on, which have the label app.
func (c *Cluster) Pods(app string, replicas int, cpu, memory string, options ...Option) Pods {
	set := &appsv1.ReplicaSet{ObjectMeta: c.Meta(Namespace, app), Spec: appsv1.ReplicaSetSpec{Replicas: ptr.To(int32(replicas))}}
	c.Add(set)
	pods := make(Pods, replicas)
	for i := range pods {
		pod := &corev1.Pod{ObjectMeta: c.Meta(Namespace, fmt.Sprint(app, "-", i)), Spec: podSpec(cpu, memory)}
		pod.Labels["app"] = app
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: set.UID, Controller: ptr.To(true)}}
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}}
		for _, option := range options {
			option(pod)
		}
		pods[i] = pod
		c.Add(pod)
	}
	return pods
}

// DaemonSet adds one, without pods.
func (c *Cluster) DaemonSet(name, cpu, memory string, options ...Option) {
	pod := &corev1.Pod{ObjectMeta: c.Meta(Namespace, name), Spec: podSpec(cpu, memory)}
	for _, option := range options {
		option(pod)
	}
	c.Add(&appsv1.DaemonSet{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}}})
}

func podSpec(cpu, memory string) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: Requests(cpu, memory)}}},
		Affinity:   &corev1.Affinity{}, NodeSelector: map[string]string{},
	}
}

// Requests returns a list of CPU and memory.
func Requests(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// On runs the pods, Ready, dealing them out to the nodes in turn.
func (pods Pods) On(nodes ...*corev1.Node) Pods {
	for i, pod := range pods {
		pod.Spec.NodeName = nodes[i%len(nodes)].Name
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	}
	return pods
}

// Select adds to the node selector.
func Select(key, value string) Option {
	return func(p *corev1.Pod) { p.Spec.NodeSelector[key] = value }
}

// Arch requires one of these architectures.
func Arch(names ...string) Option {
	return func(p *corev1.Pod) {
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: slices.Clone(names)},
		}}
		p.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
		}
	}
}

// AnyArch declares that a pod runs on amd64 and on arm64.
func AnyArch(p *corev1.Pod) { Arch("amd64", "arm64")(p) }

// Request asks for one more resource.
func Request(name corev1.ResourceName, amount string) Option {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests[name] = resource.MustParse(amount) }
}

// Priority sets the priority.
func Priority(value int32) Option { return func(p *corev1.Pod) { p.Spec.Priority = &value } }

// Annotate sets an annotation.
func Annotate(key, value string) Option { return func(p *corev1.Pod) { p.Annotations[key] = value } }

// Tolerate tolerates a taint, or all if the key is empty.
func Tolerate(key string) Option {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// App selects the pods of a workload.
func App(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

// Apart requires a workload's pods to be in different domains.
func Apart(topologyKey string) Option {
	return func(p *corev1.Pod) {
		p.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: topologyKey, LabelSelector: App(p.Labels["app"])}},
		}
	}
}

// Beside requires a domain that has a pod of a workload.
func Beside(app, topologyKey string) Option {
	return func(p *corev1.Pod) {
		p.Spec.Affinity.PodAffinity = &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: topologyKey, LabelSelector: App(app)}},
		}
	}
}

// Spread spreads a workload with a skew of at most 1.
func Spread(topologyKey string, when corev1.UnsatisfiableConstraintAction) Option {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: when, LabelSelector: App(p.Labels["app"]),
		})
	}
}
