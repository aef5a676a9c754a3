package cluster

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// zoneLabel is a label by which older volumes state where they are.
type zoneLabel struct {
	key string
	// successor is read from a node that lacks key.
	successor string
}

var zoneLabels = []zoneLabel{
	{corev1.LabelTopologyZone, ""},
	{corev1.LabelTopologyRegion, ""},
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
}

// selector matches the nodes in one of these places, and those that say
// nothing of where they are.
func (l zoneLabel) selector(places []string) *corev1.NodeSelector {
	var nowhere []corev1.NodeSelectorRequirement
	for _, label := range zoneLabels {
		nowhere = append(nowhere, absent(label.key))
	}
	terms := []corev1.NodeSelectorTerm{allOf(in(l.key, places)), allOf(nowhere...)}
	if l.successor != "" {
		terms = append(terms, allOf(absent(l.key), in(l.successor, places)))
	}
	return &corev1.NodeSelector{NodeSelectorTerms: terms}
}

func allowedTopologies(class *storagev1.StorageClass) *corev1.NodeSelector {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, r := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, in(r.Key, r.Values))
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}

func onlyNode(name string) *corev1.NodeSelector {
	if name == "" {
		return nil
	}
	fields := []corev1.NodeSelectorRequirement{in(metav1.ObjectNameField, []string{name})}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: fields}}}
}

func allOf(requirements ...corev1.NodeSelectorRequirement) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: requirements}
}

func in(key string, values []string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func absent(key string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist}
}
