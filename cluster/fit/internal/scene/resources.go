package scene

import (
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

func (m *maker) requests(pod *corev1.Pod) {
	pod.Spec.Containers = append(pod.Spec.Containers, m.container(8))
}

func (m *maker) limits(pod *corev1.Pod) {
	c := m.container(2)
	c.Resources.Limits = corev1.ResourceList{}
	for _, name := range some(m, corev1.ResourceCPU, corev1.ResourceMemory) {
		c.Resources.Limits[name] = steps(name, 2+m.IntN(7))
	}
	pod.Spec.Containers = append(pod.Spec.Containers, c)
}

func (m *maker) initContainers(pod *corev1.Pod) {
	for range 1 + m.IntN(3) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, m.initContainer(5))
	}
}

func (m *maker) initContainer(most int) corev1.Container {
	c := m.container(most)
	if m.oneIn(2) {
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	if m.oneIn(3) {
		c.Resources = corev1.ResourceRequirements{Limits: c.Resources.Requests}
	}
	return c
}

func (m *maker) extendedResources(pod *corev1.Pod) {
	name := pick(m, widgets, hugePages)
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{name: steps(name, m.IntN(4))}
}

func (m *maker) ephemeralStorage(pod *corev1.Pod) {
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceEphemeralStorage] = steps(corev1.ResourceEphemeralStorage, m.IntN(5))
}

// podResources sets pod-level requests or limits, above all that the containers state.
func (m *maker) podResources(pod *corev1.Pod) {
	names := some(m, corev1.ResourceCPU, corev1.ResourceMemory)
	asLimits := m.oneIn(2)
	if asLimits && m.oneIn(2) {
		names = append(names, hugePages)
		if resources := &pod.Spec.Containers[0].Resources; resources.Limits == nil {
			resources.Limits = corev1.ResourceList{hugePages: steps(hugePages, 1)}
		}
	}
	stated := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
	limited := resourcehelper.AggregateContainerLimits(pod, resourcehelper.PodResourcesOptions{})
	list := corev1.ResourceList{}
	for _, name := range names {
		amount := steps(name, 1+m.IntN(3))
		amount.Add(stated[name])
		amount.Add(limited[name])
		list[name] = amount
	}
	if pod.Spec.Resources = (&corev1.ResourceRequirements{Requests: list}); asLimits {
		pod.Spec.Resources = &corev1.ResourceRequirements{Limits: list}
	}
}

// resize leaves a running pod with other resources than its spec asks for.
func (m *maker) resize(pod *corev1.Pod) {
	if m.Minor < 33 {
		return
	}
	c := pod.Spec.Containers[0]
	pod.Status.Phase = corev1.PodRunning
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: c.Name, Image: c.Image, AllocatedResources: m.amounts(6), Resources: &corev1.ResourceRequirements{Requests: m.amounts(6)},
	}}
	if reason := pick(m, "", corev1.PodReasonDeferred, corev1.PodReasonInfeasible); reason != "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason}}
	}
	if m.Minor >= 36 && pod.Spec.Resources != nil {
		pod.Status.Resources = &corev1.ResourceRequirements{Requests: m.amounts(12)}
	}
}

func (m *maker) port(numbers ...int32) corev1.ContainerPort {
	number := pick(m, numbers...)
	return corev1.ContainerPort{
		ContainerPort: number, HostPort: number,
		Protocol: pick(m, "", "", corev1.ProtocolTCP, corev1.ProtocolUDP), HostIP: pick(m, "", "0.0.0.0", "127.0.0.1", "127.0.0.2"),
	}
}

func (m *maker) hostPorts(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{m.port(80, 80, 443)}
}

func (m *maker) hostNetwork(pod *corev1.Pod) {
	pod.Spec.HostNetwork = true
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: pick[int32](m, 80, 443)}}
}

func (m *maker) initPorts(pod *corev1.Pod) {
	c := m.initContainer(1)
	c.Ports = []corev1.ContainerPort{m.port(80)}
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
}
