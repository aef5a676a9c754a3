package scene

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// feature is one thing that a pod may ask for.
type feature struct {
	name string
	// weight is how often it is drawn, and since the first minor version that has it.
	weight, since int
	add           func(*maker, *corev1.Pod)
}

// features are applied in this order: pod-level resources must cover the containers'.
var features = []feature{
	{"requests", 1, 0, (*maker).requests},
	{"limits for requests", 1, 0, (*maker).limits},
	{"init containers and sidecars", 2, 0, (*maker).initContainers},
	{"extended resources and huge pages", 1, 0, (*maker).extendedResources},
	{"ephemeral storage", 1, 0, (*maker).ephemeralStorage},
	{"overhead", 1, 0, func(_ *maker, pod *corev1.Pod) { pod.Spec.RuntimeClassName = new(runtimeClass) }},
	{"host ports", 3, 0, (*maker).hostPorts},
	{"host network", 1, 0, (*maker).hostNetwork},
	{"ports of init containers", 1, 34, (*maker).initPorts},
	{"pod-level resources", 2, 34, (*maker).podResources},
	{"node selector", 1, 0, (*maker).nodeSelector},
	{"node affinity", 3, 0, (*maker).nodeAffinity},
	{"tolerations", 2, 0, (*maker).tolerations},
	{"pod affinity", 4, 0, (*maker).podAffinity},
	{"pod anti-affinity", 3, 0, (*maker).podAntiAffinity},
	{"topology spread", 6, 0, (*maker).spread},
	{"preferences", 1, 0, (*maker).preferences},
	{"bound claims", 3, 0, (*maker).boundClaims},
	{"unbound claims", 2, 0, (*maker).unboundClaim},
	{"ephemeral claims", 1, 0, (*maker).ephemeralClaim},
	{"shared claims", 4, 0, (*maker).sharedClaim},
	{"inline disks", 3, 0, (*maker).inlineDisks},
}

// Features returns the names of the features that probes get on a version.
func Features(minor int) (names []string) {
	for _, f := range features {
		if f.since <= minor {
			names = append(names, f.name)
		}
	}
	return names
}

// decorate gives a pod up to n features. A tolerant one gets past taints, to meet the later rules.
func (m *maker) decorate(pod *corev1.Pod, n int, tolerant bool) (names []string) {
	var lots []string
	for _, f := range features {
		if f.since <= m.Minor {
			lots = append(lots, slices.Repeat([]string{f.name}, f.weight)...)
		}
	}
	var drawn []string
	for range n {
		drawn = append(drawn, pick(m, lots...))
	}
	for _, f := range features {
		if slices.Contains(drawn, f.name) {
			f.add(m, pod)
			names = append(names, f.name)
		}
	}
	if tolerant && pod.Spec.Tolerations == nil {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	return names
}
