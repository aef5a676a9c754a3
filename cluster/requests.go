package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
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
		options := resourcehelper.PodResourcesOptions{UseStatusResources: true}
		requests = ResourcesOf(resourcehelper.PodRequests(withDefaultRequests(pod), options))
	}
	requests.Pods = 1
	return requests
}

// plain reports whether the pod requests just the sum of its containers. Most
// do, and the general calculation is several times slower.
func plain(pod *corev1.Pod) bool {
	resizing := func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress
	}
	return len(pod.Spec.InitContainers) == 0 && pod.Spec.Resources == nil && len(pod.Spec.Overhead) == 0 &&
		!slices.ContainsFunc(pod.Status.Conditions, resizing)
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
		// A pod-level limit stands in only where no container asks for the resource.
		limits := maps.Clone(podLevel.Limits)
		for name := range resourcehelper.AggregateContainerRequests(defaulted, resourcehelper.PodResourcesOptions{}) {
			delete(limits, name)
		}
		requests := requested(corev1.ResourceRequirements{Requests: podLevel.Requests, Limits: limits})
		defaulted.Spec.Resources = &corev1.ResourceRequirements{Requests: requests}
	}
	return defaulted
}
