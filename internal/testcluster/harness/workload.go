package harness

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

const appLabel = "app"

// PodOption changes a workload's pods, which start out asking for 100m and
// 128Mi and are labelled app=<the workload's name>.
type PodOption func(*corev1.PodTemplateSpec)

// Pod returns a pod with no owner.
func Pod(name string, options ...PodOption) *corev1.Pod {
	t := template(name, options)
	t.Name, t.Namespace = name, testcluster.AppNamespace
	return &corev1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
}

// Deployment returns a Deployment.
func Deployment(name string, replicas int32, options ...PodOption) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: appMeta(name),
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector(name), Template: template(name, options)},
	}
}

// StatefulSet returns a StatefulSet whose pods start together.
func StatefulSet(name string, replicas int32, options ...PodOption) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: appMeta(name),
		Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: selector(name), Template: template(name, options),
			PodManagementPolicy: appsv1.ParallelPodManagement,
		},
	}
}

// DaemonSet returns a DaemonSet. Give it Tolerating("") to run on every node.
func DaemonSet(name string, options ...PodOption) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: appMeta(name),
		Spec:       appsv1.DaemonSetSpec{Selector: selector(name), Template: template(name, options)},
	}
}

// Budget returns a disruption budget for an app, named after it.
func Budget(app string, minAvailable int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: appMeta(app),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector(app), MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
}

// Requests sets the CPU and memory requests.
func Requests(cpu, memory string) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		requests := t.Spec.Containers[0].Resources.Requests
		requests[corev1.ResourceCPU], requests[corev1.ResourceMemory] = resource.MustParse(cpu), resource.MustParse(memory)
	}
}

// GPUs asks for GPUs.
func GPUs(n int64) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Limits = corev1.ResourceList{cloud.GPU: *resource.NewQuantity(n, resource.DecimalSI)}
	}
}

// Arch requires one of the architectures, by node affinity.
func Arch(architectures ...string) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		affinity(t).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: architectures},
			}}},
		}}
	}
}

// Tolerating tolerates the taints with a key, or for "" all taints.
func Tolerating(key string) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Tolerations = append(t.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// Annotated adds an annotation.
func Annotated(key, value string) PodOption {
	return func(t *corev1.PodTemplateSpec) { metav1.SetMetaDataAnnotation(&t.ObjectMeta, key, value) }
}

// OnNode binds the pods to a node, past the scheduler.
func OnNode(name string) PodOption {
	return func(t *corev1.PodTemplateSpec) { t.Spec.NodeName = name }
}

// OnePerNode keeps the pods apart by required anti-affinity.
func OnePerNode(t *corev1.PodTemplateSpec) {
	affinity(t).PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{TopologyKey: corev1.LabelHostname, LabelSelector: selector(t.Labels[appLabel])},
	}}
}

// SpreadOverZones requires a zone skew of at most one.
func SpreadOverZones(t *corev1.PodTemplateSpec) {
	t.Spec.TopologySpreadConstraints = append(t.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector(t.Labels[appLabel]),
	})
}

// Unready makes the pods run without ever being Ready.
func Unready(t *corev1.PodTemplateSpec) { Annotated(cloud.UnreadyAnnotation, "true")(t) }

func template(app string, options []PodOption) corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appLabel: app}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{},
			Containers: []corev1.Container{{
				Name: "main", Image: "registry.example/" + app + ":1",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{}},
			}},
		},
	}
	Requests("100m", "128Mi")(&t)
	for _, option := range options {
		option(&t)
	}
	return t
}

func affinity(t *corev1.PodTemplateSpec) *corev1.Affinity {
	if t.Spec.Affinity == nil {
		t.Spec.Affinity = &corev1.Affinity{}
	}
	return t.Spec.Affinity
}

func appMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: testcluster.AppNamespace, Name: name}
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}
}
