package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// PodSelector picks pods by namespace and labels.
type PodSelector struct {
	// Key is equal for equal selectors.
	Key        string
	Namespaces []string
	// NamespaceLabels picks further namespaces. It may be nil.
	NamespaceLabels labels.Selector
	Labels          labels.Selector
}

// Term is a term of pod affinity or anti-affinity.
type Term struct {
	PodSelector
	TopologyKey string
	// Weight is that of a preferred term, and 0 for a required one.
	Weight int32
}

// excludesNamespaces reports whether a required term picks namespaces only by
// what they lack, as with NotIn. Schedulers read that differently for the pod
// that they are placing: 1.31 as written, 1.34 and 1.36 as every namespace.
func (t Term) excludesNamespaces() bool {
	return t.Weight == 0 && t.NamespaceLabels != nil && !t.NamespaceLabels.Empty() && t.NamespaceLabels.Matches(labels.Set{})
}

// Avoided returns all the pods that some scheduler keeps a pod with this term of
// anti-affinity away from. Once it runs, it keeps out only those of PodSelector.
func (t Term) Avoided() PodSelector {
	if t.excludesNamespaces() {
		return PodSelector{Key: "*" + t.Key, NamespaceLabels: labels.Everything(), Labels: t.Labels}
	}
	return t.PodSelector
}

// Spread is a topology spread constraint, with its defaults filled in.
type Spread struct {
	PodSelector
	TopologyKey         string
	MaxSkew, MinDomains int32
	// Soft is set for ScheduleAnyway.
	Soft                       bool
	HonorAffinity, HonorTaints bool
}

func newPodSelector(namespaces []string, namespaceLabels, podLabels *metav1.LabelSelector) (PodSelector, error) {
	s := PodSelector{Namespaces: namespaces}
	var f fingerprint
	for _, selector := range []*metav1.LabelSelector{namespaceLabels, podLabels} {
		f.flag(selector != nil)
		if selector != nil {
			f.message(selector)
		}
	}
	f.text(namespaces...)
	s.Key = string(f)

	var err error
	if namespaceLabels != nil {
		if s.NamespaceLabels, err = metav1.LabelSelectorAsSelector(namespaceLabels); err != nil {
			return s, err
		}
	}
	s.Labels, err = metav1.LabelSelectorAsSelector(podLabels)
	return s, err
}

func (s PodSelector) labelKeys() []string {
	requirements, _ := s.Labels.Requirements()
	keys := make([]string, len(requirements))
	for i := range requirements {
		keys[i] = requirements[i].Key()
	}
	return keys
}

func (s *Spec) readPodAffinity(affinity *corev1.Affinity) error {
	var err error
	add := func(terms *[]Term, term corev1.PodAffinityTerm, weight int32) {
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
			term.Namespaces = []string{s.Namespace}
		}
		selector, invalid := newPodSelector(term.Namespaces, term.NamespaceSelector, term.LabelSelector)
		if err = cmp.Or(err, invalid); invalid == nil {
			*terms = append(*terms, Term{selector, term.TopologyKey, weight})
			s.labelKeys = append(s.labelKeys, selector.labelKeys()...)
		}
	}
	if near := affinity.PodAffinity; near != nil {
		for _, term := range near.RequiredDuringSchedulingIgnoredDuringExecution {
			add(&s.Affinity, term, 0)
		}
	}
	if apart := affinity.PodAntiAffinity; apart != nil {
		for _, term := range apart.RequiredDuringSchedulingIgnoredDuringExecution {
			add(&s.AntiAffinity, term, 0)
		}
		for _, term := range apart.PreferredDuringSchedulingIgnoredDuringExecution {
			add(&s.AntiAffinity, term.PodAffinityTerm, max(term.Weight, 1))
		}
	}
	return err
}

func (s *Spec) readSpreads(pod *corev1.Pod) error {
	const honor, ignore = corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore
	for _, c := range pod.Spec.TopologySpreadConstraints {
		selector, err := newPodSelector([]string{s.Namespace}, nil, spreadSelector(c, pod.Labels))
		if err != nil {
			return err
		}
		s.labelKeys = append(s.labelKeys, selector.labelKeys()...)
		s.Spreads = append(s.Spreads, Spread{
			PodSelector:   selector,
			TopologyKey:   c.TopologyKey,
			MaxSkew:       max(c.MaxSkew, 1),
			MinDomains:    ptr.Deref(c.MinDomains, 1),
			Soft:          c.WhenUnsatisfiable == corev1.ScheduleAnyway,
			HonorAffinity: ptr.Deref(c.NodeAffinityPolicy, honor) == honor,
			HonorTaints:   ptr.Deref(c.NodeTaintsPolicy, ignore) == honor,
		})
	}
	return nil
}

// spreadSelector narrows the constraint's selector by its matchLabelKeys.
func spreadSelector(c corev1.TopologySpreadConstraint, podLabels map[string]string) *metav1.LabelSelector {
	if c.LabelSelector == nil {
		return nil
	}
	selector := *c.LabelSelector
	for _, key := range c.MatchLabelKeys {
		if value, set := podLabels[key]; set {
			same := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
			selector.MatchExpressions = append(slices.Clip(selector.MatchExpressions), same)
		}
	}
	return &selector
}

func everyPodOf(namespace string) PodSelector {
	s, _ := newPodSelector([]string{namespace}, nil, &metav1.LabelSelector{}) // an empty selector is valid
	return s
}
