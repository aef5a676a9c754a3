package synthetic

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const namespace = "apps"

var daemons = []*workload{
	newWorkload("DaemonSet", "network-agent", size{110, 1000}),
	newWorkload("DaemonSet", "node-monitor", size{100, 250}),
}

// workload is a controller and the template of its pods.
type workload struct {
	name     string
	size     size
	template corev1.Pod
}

func newWorkload(kind, name string, s size) *workload {
	return &workload{name: name, size: s, template: corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Labels: map[string]string{"app": name}, OwnerReferences: controlledBy(kind, name),
			CreationTimestamp: metav1.NewTime(Now.Add(-time.Hour)),
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: "registry.example/" + name, Resources: corev1.ResourceRequirements{Requests: s.list()},
		}}},
	}}
}

func (w *workload) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: w.name}
}

func (w *workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: w.template.Labels}
}

func (w *workload) runOn(arches ...string) {
	w.template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: nodesWith(corev1.LabelArchStable, arches...),
	}}
}

func nodesWith(label string, values ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: values}},
	}}}
}

func (w *workload) keepApart() {
	w.template.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: w.selector()}},
	}
}

func (w *workload) spreadOverZones() {
	w.template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: w.selector(),
	}}
}

func (w *workload) daemonSet() *appsv1.DaemonSet {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: w.template.Labels}, Spec: w.template.Spec}
	return &appsv1.DaemonSet{ObjectMeta: w.meta(), Spec: appsv1.DaemonSetSpec{Template: template}}
}

func (w *workload) replicaSet(replicas int) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{ObjectMeta: w.meta(), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(replicas))}}
}

// budget lets half of the replicas go.
func (w *workload) budget(replicas int) *policyv1.PodDisruptionBudget {
	n := int32(replicas)
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: w.meta(),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: w.selector(), MaxUnavailable: new(intstr.FromString("50%"))},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: n, CurrentHealthy: n, DesiredHealthy: n / 2, DisruptionsAllowed: n - n/2},
	}
}

var (
	running = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: corev1.ConditionTrue},
	}}
	unschedulable = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
)

// addPod adds a replica, which is pending if it has no node.
func (c *Cluster) addPod(w *workload, node string) *corev1.Pod {
	pod := w.template
	pod.Name = fmt.Sprintf("%s-%d", w.name, len(c.Pods))
	pod.UID, pod.Spec.NodeName, pod.Status = types.UID(pod.Name), node, running
	if node == "" {
		pod.Status = unschedulable
	}
	c.Pods = append(c.Pods, &pod)
	return &pod
}
