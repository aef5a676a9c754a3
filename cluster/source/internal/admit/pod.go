package admit

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Pod admits a new pod with the given labels. It warns of the policies that the
// pod names but that are not known.
func (p *Policies) Pod(namespace string, podLabels map[string]string, spec *corev1.PodSpec) (warnings []string) {
	defaultContainers(spec)
	p.applyLimitRanges(namespace, spec)
	if !p.applyRuntime(spec) {
		warnings = append(warnings, fmt.Sprintf("RuntimeClass %q is not in the input, so its pods are planned without its overhead and node selector", *spec.RuntimeClassName))
	}
	if selector, err := labels.ConvertSelectorToLabelsMap(p.nodeSelectors[namespace]); err == nil {
		spec.NodeSelector = withDefaults(spec.NodeSelector, selector)
	}
	for _, term := range affinityTerms(spec.Affinity) {
		mergeLabelKeys(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, podLabels)
		mergeLabelKeys(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, podLabels)
	}
	return append(warnings, p.Stored(spec)...)
}

// Stored is Pod for one that an API server has admitted already, perhaps under
// other policies. It fills in only what no stored pod lacks, unless it was edited.
func (p *Policies) Stored(spec *corev1.PodSpec) (warnings []string) {
	defaultContainers(spec)
	defaultPodResources(spec)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	if !p.applyPriority(spec) {
		warnings = append(warnings, fmt.Sprintf("PriorityClass %q is not in the input, so its pods are planned with priority 0", spec.PriorityClassName))
	}
	return warnings
}

func containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// withDefaults adds to m the entries of defaults that it lacks.
func withDefaults[M ~map[K]V, K comparable, V any](m M, defaults map[K]V) M {
	for key, value := range defaults {
		if _, ok := m[key]; !ok {
			if m == nil {
				m = M{}
			}
			m[key] = value
		}
	}
	return m
}

func defaultContainers(spec *corev1.PodSpec) {
	for c := range containers(spec) {
		c.Resources.Requests = withDefaults(c.Resources.Requests, c.Resources.Limits)
		for i := range c.Ports {
			port := &c.Ports[i]
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			if spec.HostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
		}
	}
}

// defaultPodResources lets a pod with limits of its own request what its
// containers do, and its limit of what they do not ask for.
func defaultPodResources(spec *corev1.PodSpec) {
	if spec.Resources == nil || len(spec.Resources.Limits) == 0 {
		return
	}
	requests := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && name != corev1.ResourceMemory
	})
	spec.Resources.Requests = withDefaults(withDefaults(spec.Resources.Requests, requests), spec.Resources.Limits)
}

func (p *Policies) applyLimitRanges(namespace string, spec *corev1.PodSpec) {
	ranges := p.limitRanges[namespace]
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		// Within one LimitRange, a later item overrides an earlier one.
		for _, item := range slices.Backward(ranges[name].Spec.Limits) {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			limits := withDefaults(maps.Clone(item.Default), item.Max)
			requests := withDefaults(withDefaults(maps.Clone(item.DefaultRequest), limits), item.Min)
			for c := range containers(spec) {
				c.Resources.Limits = withDefaults(c.Resources.Limits, limits)
				c.Resources.Requests = withDefaults(c.Resources.Requests, requests)
			}
		}
	}
}

func (p *Policies) applyRuntime(spec *corev1.PodSpec) (known bool) {
	if spec.RuntimeClassName == nil || *spec.RuntimeClassName == "" {
		return true
	}
	class := p.runtimes[*spec.RuntimeClassName]
	if class == nil {
		return spec.Overhead != nil
	}
	if class.Overhead != nil {
		spec.Overhead = withDefaults(spec.Overhead, class.Overhead.PodFixed)
	}
	if class.Scheduling != nil {
		spec.NodeSelector = withDefaults(spec.NodeSelector, class.Scheduling.NodeSelector)
		for _, toleration := range class.Scheduling.Tolerations {
			spec.Tolerations = appendNew(spec.Tolerations, toleration)
		}
	}
	return true
}

func (p *Policies) applyPriority(spec *corev1.PodSpec) (known bool) {
	if spec.Priority != nil {
		return true
	}
	class := p.priorities[spec.PriorityClassName]
	if spec.PriorityClassName == "" {
		class = p.defaultPriority()
	}
	if class == nil {
		spec.Priority = new(int32)
		return spec.PriorityClassName == ""
	}
	spec.PriorityClassName = cmp.Or(spec.PriorityClassName, class.Name)
	spec.Priority = new(class.Value)
	spec.PreemptionPolicy = cmp.Or(spec.PreemptionPolicy, class.PreemptionPolicy)
	return true
}

func affinityTerms(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	var terms []corev1.PodAffinityTerm
	add := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		terms = append(terms, required...)
		for _, weighted := range preferred {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	if affinity != nil && affinity.PodAffinity != nil {
		add(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		add(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}

func mergeLabelKeys(selector *metav1.LabelSelector, keys []string, op metav1.LabelSelectorOperator, podLabels map[string]string) {
	if selector == nil {
		return
	}
	for _, key := range keys {
		if value, ok := podLabels[key]; ok {
			requirement := metav1.LabelSelectorRequirement{Key: key, Operator: op, Values: []string{value}}
			selector.MatchExpressions = appendNew(selector.MatchExpressions, requirement)
		}
	}
}

func appendNew[T any](list []T, item T) []T {
	if slices.ContainsFunc(list, func(t T) bool { return equality.Semantic.DeepEqual(t, item) }) {
		return list
	}
	return append(list, item)
}

// Validate refuses amounts that the API server would, and that would make room
// on a node rather than take it.
func Validate(spec *corev1.PodSpec) error {
	for c := range containers(spec) {
		for _, list := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				if amount := list[name]; amount.Sign() < 0 {
					return fmt.Errorf("container %q asks for a negative amount of %q: %s", c.Name, name, &amount)
				}
				if !isContainerResource(name) {
					return fmt.Errorf("container %q asks for %q, which is not cpu, memory, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME", c.Name, name)
				}
			}
		}
	}
	return nil
}

func isContainerResource(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) || strings.Contains(string(name), "/")
}
