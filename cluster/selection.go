package cluster

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/archscaler/archscaler/arch"
)

// Selection is a condition on a node's labels and name.
type Selection struct {
	// Key is equal for equal selections.
	Key string
	// ByName is set when nodes of one shape may get different answers.
	ByName bool
	// Nodes holds the names or hostnames of the only nodes that can match, if the
	// selection gives them. Otherwise it is empty.
	Nodes []string
	// Arch holds the architectures that the selection allows, if it names them
	// in every term. Otherwise it is empty.
	Arch arch.Set
	// Weight is that of a preferred term, and 0 for a required one.
	Weight int32

	labels map[string]string
	terms  *nodeaffinity.NodeSelector
}

// Matches reports whether the node meets the condition.
func (s *Selection) Matches(node *corev1.Node) bool {
	if len(s.Nodes) > 0 && !slices.Contains(s.Nodes, node.Name) && !slices.Contains(s.Nodes, node.Labels[corev1.LabelHostname]) {
		return false
	}
	for key, want := range s.labels {
		if got, set := node.Labels[key]; !set || got != want {
			return false
		}
	}
	return s.terms == nil || s.terms.Match(node)
}

func newSelection(labels map[string]string, selector *corev1.NodeSelector) (Selection, error) {
	var f fingerprint
	f.labels(labels, "")
	s := Selection{labels: labels, Nodes: namedNodes(labels, selector)}
	s.Arch, _ = arch.Selected(labels, selector)
	_, s.ByName = labels[corev1.LabelHostname]
	var err error
	if selector != nil {
		f.message(selector)
		s.ByName = s.ByName || slices.ContainsFunc(selector.NodeSelectorTerms, namesNodes)
		s.terms, err = nodeaffinity.NewNodeSelector(selector)
	}
	s.Key = string(f)
	return s, err
}

func namesNodes(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions,
		func(r corev1.NodeSelectorRequirement) bool { return r.Key == corev1.LabelHostname })
}

func namedNodes(labels map[string]string, selector *corev1.NodeSelector) (names []string) {
	if name, set := labels[corev1.LabelHostname]; set {
		return []string{name}
	}
	if selector == nil {
		return nil
	}
	for _, term := range selector.NodeSelectorTerms {
		listed := slices.Concat(valuesOf(term.MatchExpressions, corev1.LabelHostname), valuesOf(term.MatchFields, metav1.ObjectNameField))
		if len(listed) == 0 {
			return nil
		}
		names = append(names, listed...)
	}
	return names
}

// valuesOf returns the values to which some requirement confines a key.
func valuesOf(requirements []corev1.NodeSelectorRequirement, key string) []string {
	for _, r := range requirements {
		if r.Key == key && r.Operator == corev1.NodeSelectorOpIn {
			return r.Values
		}
	}
	return nil
}

func (s *Spec) readNodeAffinity(labels map[string]string, affinity *corev1.NodeAffinity) (err error) {
	if affinity == nil {
		affinity = &corev1.NodeAffinity{}
	}
	if s.Selection, err = newSelection(labels, affinity.RequiredDuringSchedulingIgnoredDuringExecution); err != nil {
		return err
	}
	for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		preferred, err := newSelection(nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term.Preference}})
		if err != nil {
			return err
		}
		preferred.Weight = term.Weight
		s.PreferredNodes = append(s.PreferredNodes, preferred)
	}
	return nil
}

// Tolerations are those of a pod.
type Tolerations struct {
	// Key is equal for equal tolerations.
	Key  string
	list []corev1.Toleration
}

func tolerationsOf(list []corev1.Toleration) Tolerations {
	var f fingerprint
	f.tolerations(list)
	return Tolerations{Key: string(f), list: list}
}

// Tolerate reports whether one of the tolerations matches the taint.
func (t Tolerations) Tolerate(taint corev1.Taint) bool {
	// Gt and Lt reach a pod only where the API server has them enabled.
	return schedulinghelper.TolerationsTolerateTaint(logr.Discard(), t.list, &taint, true)
}

// Barrier returns the first taint that keeps such a pod off the node.
func (t Tolerations) Barrier(node *corev1.Node) (corev1.Taint, bool) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !t.Tolerate(taint) {
			return taint, true
		}
	}
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return cordon, node.Spec.Unschedulable && !t.Tolerate(cordon)
}
