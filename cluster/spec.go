package cluster

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
)

// Spec is all that the scheduler reads of a pod, apart from its labels and
// volumes. Pods that agree on it share one value.
type Spec struct {
	Namespace string
	Priority  int32
	// Daemon is set for pods that belong to their node: those of DaemonSets,
	// and static ones.
	Daemon bool

	Selection   Selection
	Tolerations Tolerations
	Ports       []HostPort

	Affinity     []Term
	AntiAffinity []Term // preferred ones included
	Spreads      []Spread
	// PreferredNodes are the terms of preferred node affinity.
	PreferredNodes []Selection

	// Unmodelled says why we cannot tell where such a pod may run, or is empty.
	Unmodelled string

	id        string
	key       string
	requests  Resources
	labelKeys []string
	pods      int // how many stored pods use it
}

// HostPort is a port that a pod takes on its node.
type HostPort struct {
	IP       string // empty for all addresses
	Protocol corev1.Protocol
	Port     int32
}

// Clashes reports whether the two cannot be taken on one node.
func (p HostPort) Clashes(q HostPort) bool {
	return p.Port == q.Port && p.Protocol == q.Protocol && (p.IP == q.IP || p.IP == "" || q.IP == "")
}

// source is a pod with the parts of its spec that are worked out in any case.
type source struct {
	*corev1.Pod
	daemon   bool
	requests Resources
	ports    []HostPort
	affinity *corev1.Affinity
}

func sourceOf(pod *corev1.Pod, daemon bool) source {
	src := source{Pod: pod, daemon: daemon, requests: requestsOf(pod), ports: hostPorts(&pod.Spec), affinity: pod.Spec.Affinity}
	if daemon && pod.Spec.NodeName != "" && src.affinity != nil {
		// Each such pod names its node, and would be a class of its own.
		src.affinity = &corev1.Affinity{PodAntiAffinity: src.affinity.PodAntiAffinity}
	}
	return src
}

// spec writes everything that newSpec reads.
func (f *fingerprint) spec(src source) {
	spec := &src.Spec
	f.text(src.Namespace, unmodelled(spec))
	f.number(int64(schedulinghelper.PodPriority(src.Pod)))
	f.flag(src.daemon)
	f.resources(src.requests)
	f.labels(spec.NodeSelector, "")
	f.tolerations(spec.Tolerations)
	f.number(int64(len(src.ports)))
	for _, port := range src.ports {
		f.text(port.IP, string(port.Protocol))
		f.number(int64(port.Port))
	}
	f.message(cmp.Or(src.affinity, &noAffinity))
	for i := range spec.TopologySpreadConstraints {
		constraint := &spec.TopologySpreadConstraints[i]
		f.message(constraint)
		for _, key := range constraint.MatchLabelKeys {
			value, set := src.Labels[key]
			if f.text(value); value == "" {
				f.flag(set)
			}
		}
	}
}

var noAffinity corev1.Affinity

func newSpec(src source, f fingerprint) *Spec {
	affinity := cmp.Or(src.affinity, &noAffinity)
	s := &Spec{
		Namespace:   src.Namespace,
		Priority:    schedulinghelper.PodPriority(src.Pod),
		Daemon:      src.daemon,
		Tolerations: tolerationsOf(src.Spec.Tolerations),
		Ports:       src.ports,
		Unmodelled:  unmodelled(&src.Spec),
		id:          f.id(),
		key:         string(f),
		requests:    src.requests,
	}
	err := cmp.Or(
		s.readNodeAffinity(src.Spec.NodeSelector, affinity.NodeAffinity),
		s.readPodAffinity(affinity),
		s.readSpreads(src.Pod),
	)
	if err != nil {
		s.Unmodelled = fmt.Sprintf("has an invalid constraint: %v", err)
	} else if slices.ContainsFunc(s.Affinity, Term.excludesNamespaces) {
		s.Unmodelled = "has pod affinity whose namespaceSelector only excludes, which schedulers of different versions read differently"
	}
	return s
}

func unmodelled(spec *corev1.PodSpec) string {
	switch {
	case len(spec.ResourceClaims) > 0:
		return "uses resource claims, which are not modelled"
	case spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName:
		return fmt.Sprintf("uses the scheduler %q, which is not modelled", spec.SchedulerName)
	}
	return ""
}

func hostPorts(spec *corev1.PodSpec) []HostPort {
	var ports []HostPort
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if spec.HostNetwork {
				port.HostPort = cmp.Or(port.HostPort, port.ContainerPort)
			}
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				ports = append(ports, HostPort{port.HostIP, cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort})
			}
		}
	}
	for i := range spec.InitContainers {
		// Only sidecars hold their ports once the pod runs.
		if policy := spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			add(&spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}
