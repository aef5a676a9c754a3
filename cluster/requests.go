package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// requestsOf returns what the scheduler reserves for a pod.
func requestsOf(pod *corev1.Pod) Resources {
	var requests Resources
	if plain(pod) {
		for i := range pod.Spec.Containers {
			requests.Add(ResourcesOf(requested(pod.Spec.Containers[i].Resources)), 1)
		}
	} else {
		options := resourcehelper.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true}
		requests = ResourcesOf(resourcehelper.PodRequests(withDefaultRequests(pod), options))
	}
	requests.Pods = 1
	return requests
}

// plain reports whether the pod requests just the sum of its containers. Most
// do, and the general calculation is several times slower.
func plain(pod *corev1.Pod) bool {
	return len(pod.Spec.InitContainers) == 0 && pod.Spec.Resources == nil && len(pod.Spec.Overhead) == 0 &&
		(len(pod.Spec.Containers) == 1 || !slices.ContainsFunc(pod.Spec.Containers, splitsAByte)) && !resized(pod)
}

// splitsAByte reports whether a request such as 0.1Gi must be added up before it is rounded.
func splitsAByte(c corev1.Container) bool {
	for name, quantity := range requested(c.Resources) {
		if _, whole := quantity.AsInt64(); !whole && name != corev1.ResourceCPU {
			return true
		}
	}
	return false
}

// resized reports whether a container holds other resources than its spec asks
// for. That begins before any condition says so.
func resized(pod *corev1.Pod) bool {
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		if status.Resources == nil {
			continue
		}
		j := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == status.Name })
		if j < 0 || !maps.EqualFunc(pod.Spec.Containers[j].Resources.Requests, status.Resources.Requests, resource.Quantity.Equal) ||
			!maps.EqualFunc(status.AllocatedResources, status.Resources.Requests, resource.Quantity.Equal) {
			return true
		}
	}
	return false
}

// requested lets limits stand in for absent requests, as the API server does
// for pods but not for templates.
func requested(r corev1.ResourceRequirements) corev1.ResourceList {
	for name := range r.Limits {
		if _, set := r.Requests[name]; !set {
			merged := maps.Clone(r.Limits)
			maps.Copy(merged, r.Requests)
			return merged
		}
	}
	return r.Requests
}

func withDefaultRequests(pod *corev1.Pod) *corev1.Pod {
	defaulted := &corev1.Pod{Spec: pod.Spec, Status: pod.Status}
	for _, containers := range []*[]corev1.Container{&defaulted.Spec.InitContainers, &defaulted.Spec.Containers} {
		*containers = slices.Clone(*containers)
		for i := range *containers {
			resources := &(*containers)[i].Resources
			resources.Requests = requested(*resources)
		}
	}
	if podLevel := pod.Spec.Resources; podLevel != nil {
		// A pod-level limit of CPU or memory stands in only where no container asks for it.
		limits := maps.Clone(podLevel.Limits)
		for name := range resourcehelper.AggregateContainerRequests(defaulted, resourcehelper.PodResourcesOptions{}) {
			if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
				delete(limits, name)
			}
		}
		requests := requested(corev1.ResourceRequirements{Requests: podLevel.Requests, Limits: limits})
		defaulted.Spec.Resources = &corev1.ResourceRequirements{Requests: requests}
	}
	return defaulted
}
