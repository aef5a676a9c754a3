package scene

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var topologyKeys = []string{corev1.LabelHostname, corev1.LabelTopologyZone, rack}

func (m *maker) nodeSelector(pod *corev1.Pod) {
	pod.Spec.NodeSelector = map[string]string{}
	for _, key := range some(m, nodeLabels.keys()...) {
		pod.Spec.NodeSelector[key] = pick(m, nodeLabels[key]...)
	}
}

func (m *maker) nodeAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: some(m, m.nodeTerm(), m.nodeTerm()),
	}}
}

func (m *maker) nodeTerm() (term corev1.NodeSelectorTerm) {
	node, inOrOut := pick(m, m.Scene.Nodes...).Name, pick(m, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
	switch m.IntN(10) {
	case 0: // an empty term matches nothing
	case 1:
		term.MatchFields = []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: inOrOut, Values: []string{node}}}
	case 2:
		term.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: inOrOut, Values: []string{node, "host-" + node}}}
	case 3:
		operator := pick(m, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
		term.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: "generation", Operator: operator, Values: []string{"6"}}}
	default:
		for _, key := range some(m, nodeLabels.keys()...) {
			r := m.requirement(nodeLabels, key)
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values})
		}
	}
	return term
}

func (m *maker) requirement(v vocabulary, key string) metav1.LabelSelectorRequirement {
	if m.oneIn(3) {
		return metav1.LabelSelectorRequirement{Key: key, Operator: pick(m, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)}
	}
	return metav1.LabelSelectorRequirement{Key: key, Operator: pick(m, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), Values: some(m, v[key]...)}
}

func (m *maker) tolerations(pod *corev1.Pod) {
	for _, key := range some(m, "dedicated", "spot", corev1.TaintNodeUnschedulable, "") {
		t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: pick(m, append(taintEffects, "", "")...)}
		if key != "" && m.oneIn(2) {
			t.Operator, t.Value = pick(m, "", corev1.TolerationOpEqual), pick(m, "", "x")
		}
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, t)
	}
}

// podSelector mostly picks one app, which is often the pod's own.
func (m *maker) podSelector(pod *corev1.Pod) *metav1.LabelSelector {
	switch own, named := pod.Labels["app"]; {
	case m.oneIn(12):
		return pick(m, nil, &metav1.LabelSelector{})
	case m.oneIn(4):
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{m.requirement(podLabels, "app")}}
	case named && m.oneIn(2):
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": own}}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(m, podLabels["app"]...)}}
}

func (m *maker) podTerm(pod *corev1.Pod) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: pick(m, topologyKeys...), LabelSelector: m.podSelector(pod)}
	if m.oneIn(4) {
		term.Namespaces = some(m, namespaces...)
	}
	if m.oneIn(3) {
		v := vocabulary{"team": {"x", "y"}, corev1.LabelMetadataName: namespaces}
		term.NamespaceSelector = &metav1.LabelSelector{}
		if !m.oneIn(4) {
			r := m.requirement(v, pick(m, v.keys()...))
			if m.Minor < 34 { // on exclusions we follow the later schedulers, which are stricter
				r.Operator, r.Values = metav1.LabelSelectorOpIn, some(m, v[r.Key]...)
			}
			term.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{r}
		}
	}
	if term.LabelSelector != nil && m.oneIn(3) {
		*pick(m, &term.MatchLabelKeys, &term.MismatchLabelKeys) = []string{"track"}
	}
	return term
}

func (m *maker) podAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: some(m, m.podTerm(pod), m.podTerm(pod))}
}

func (m *maker) podAntiAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: some(m, m.podTerm(pod), m.podTerm(pod))}
}

func (m *maker) spread(pod *corev1.Pod) {
	policies := []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
	for _, key := range some(m, topologyKeys...) {
		c := corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: pick[int32](m, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: m.podSelector(pod),
			NodeAffinityPolicy: pick(m, policies...), NodeTaintsPolicy: pick(m, policies...),
		}
		if m.oneIn(3) {
			c.MinDomains = new(2 + m.Int32N(4))
		}
		if c.LabelSelector != nil && m.oneIn(3) {
			c.MatchLabelKeys = []string{"track"}
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, c)
	}
	if m.oneIn(3) { // so that the affinity policy matters
		m.nodeAffinity(pod)
	}
}

// preferences must change no verdict.
func (m *maker) preferences(pod *corev1.Pod) {
	a := pod.Spec.Affinity
	a.NodeAffinity, a.PodAntiAffinity = cmp.Or(a.NodeAffinity, &corev1.NodeAffinity{}), cmp.Or(a.PodAntiAffinity, &corev1.PodAntiAffinity{})
	a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 50, Preference: m.nodeTerm()}}
	a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{{Weight: 50, PodAffinityTerm: m.podTerm(pod)}}
	pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		TopologyKey: pick(m, topologyKeys...), MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: m.podSelector(pod),
	})
}
