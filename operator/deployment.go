package operator

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
)

const (
	deploymentName = "archscaler-default"
	managedByLabel = "app.kubernetes.io/managed-by"
	// metricsPort is the default of `archscaler run`.
	metricsPort = 8085
)

var controllerLabels = map[string]string{
	"app.kubernetes.io/name":      "archscaler",
	"app.kubernetes.io/component": "controller",
	managedByLabel:                operatorName,
}

// ours goes by label, not by owner, so that an orphan is adopted again.
func ours(d *appsv1.Deployment) bool { return d.Labels[managedByLabel] == operatorName }

// deployment holds nothing of the config, which the controller reloads: a
// change to the ClusterAutoscaler restarts no pod.
func deployment(o Options, owner *unstructured.Unstructured) *appsv1ac.DeploymentApplyConfiguration {
	return appsv1ac.Deployment(deploymentName, o.Namespace).
		WithLabels(controllerLabels).
		WithOwnerReferences(metav1ac.OwnerReference().
			WithAPIVersion(owner.GetAPIVersion()).WithKind(owner.GetKind()).WithName(owner.GetName()).WithUID(owner.GetUID()).
			WithController(true).WithBlockOwnerDeletion(true)).
		WithSpec(appsv1ac.DeploymentSpec().
			WithReplicas(2).
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(controllerLabels)).
			WithTemplate(corev1ac.PodTemplateSpec().WithLabels(controllerLabels).WithSpec(podSpec(o))))
}

// podSpec names no user, since OpenShift assigns one from the namespace's range.
func podSpec(o Options) *corev1ac.PodSpecApplyConfiguration {
	spec := corev1ac.PodSpec().
		WithServiceAccountName(o.ServiceAccount).
		WithPriorityClassName("system-cluster-critical").
		WithNodeSelector(map[string]string{corev1.LabelOSStable: "linux"}).
		WithAffinity(affinity()).
		WithSecurityContext(corev1ac.PodSecurityContext().
			WithRunAsNonRoot(true).
			WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))).
		WithContainers(container(o))
	for _, role := range controlPlaneRoles {
		spec.WithTolerations(corev1ac.Toleration().WithKey(role).WithOperator(corev1.TolerationOpExists).WithEffect(corev1.TaintEffectNoSchedule))
	}
	return spec
}

var controlPlaneRoles = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}

// affinity prefers the control plane, which is there when every pool is empty,
// and a node for each replica.
func affinity() *corev1ac.AffinityApplyConfiguration {
	architectures := corev1ac.NodeSelectorRequirement().WithKey(corev1.LabelArchStable).WithOperator(corev1.NodeSelectorOpIn).WithValues("amd64", "arm64")
	nodes := corev1ac.NodeAffinity().WithRequiredDuringSchedulingIgnoredDuringExecution(
		corev1ac.NodeSelector().WithNodeSelectorTerms(corev1ac.NodeSelectorTerm().WithMatchExpressions(architectures)))
	for _, role := range controlPlaneRoles {
		hasRole := corev1ac.NodeSelectorRequirement().WithKey(role).WithOperator(corev1.NodeSelectorOpExists)
		nodes.WithPreferredDuringSchedulingIgnoredDuringExecution(
			corev1ac.PreferredSchedulingTerm().WithWeight(50).WithPreference(corev1ac.NodeSelectorTerm().WithMatchExpressions(hasRole)))
	}
	sibling := corev1ac.PodAffinityTerm().WithTopologyKey(corev1.LabelHostname).WithLabelSelector(metav1ac.LabelSelector().WithMatchLabels(controllerLabels))
	return corev1ac.Affinity().WithNodeAffinity(nodes).WithPodAntiAffinity(corev1ac.PodAntiAffinity().
		WithPreferredDuringSchedulingIgnoredDuringExecution(corev1ac.WeightedPodAffinityTerm().WithWeight(100).WithPodAffinityTerm(sibling)))
}

func container(o Options) *corev1ac.ContainerApplyConfiguration {
	const port = "metrics"
	probe := func(path string) *corev1ac.ProbeApplyConfiguration {
		return corev1ac.Probe().WithTimeoutSeconds(5).WithHTTPGet(corev1ac.HTTPGetAction().WithPath(path).WithPort(intstr.FromString(port)))
	}
	return corev1ac.Container().
		WithName("archscaler").
		WithImage(o.Image).
		WithArgs("run", "--namespace", o.Namespace).
		WithPorts(corev1ac.ContainerPort().WithName(port).WithContainerPort(metricsPort).WithProtocol(corev1.ProtocolTCP)).
		WithLivenessProbe(probe("/healthz").WithFailureThreshold(6)).
		WithReadinessProbe(probe("/readyz")).
		WithResources(corev1ac.ResourceRequirements().WithRequests(corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("100m"),
			corev1.ResourceMemory: resource.MustParse("256Mi"),
		})).
		WithTerminationMessagePolicy(corev1.TerminationMessageFallbackToLogsOnError).
		WithSecurityContext(corev1ac.SecurityContext().
			WithAllowPrivilegeEscalation(false).
			WithReadOnlyRootFilesystem(true).
			WithCapabilities(corev1ac.Capabilities().WithDrop("ALL")))
}
