package arch

import corev1 "k8s.io/api/core/v1"

const betaLabel = "beta.kubernetes.io/arch"

// Selected returns the architectures that a node selector and a required node
// affinity allow. They are named if the selector has one, or every term does.
func Selected(nodeSelector map[string]string, required *corev1.NodeSelector) (_ Set, named bool) {
	stable, beta := nodeSelector[corev1.LabelArchStable], nodeSelector[betaLabel]
	if stable != "" || beta != "" {
		return Of(stable) | Of(beta), true
	}
	if required == nil {
		return 0, false
	}
	var union Set
	for _, term := range required.NodeSelectorTerms {
		allowed, named := allowedBy(term)
		if !named {
			return 0, false
		}
		union |= allowed
	}
	return union, true
}

func allowedBy(term corev1.NodeSelectorTerm) (allowed Set, named bool) {
	if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
		return 0, true // such a term matches no node
	}
	allowed = Any
	for _, r := range term.MatchExpressions {
		if r.Key != corev1.LabelArchStable && r.Key != betaLabel {
			continue
		}
		var values Set
		for _, value := range r.Values {
			values |= Of(value)
		}
		switch r.Operator {
		case corev1.NodeSelectorOpIn:
			allowed, named = allowed&values, true
		case corev1.NodeSelectorOpNotIn:
			// To shun only s390x, say, is no claim to run on arm64.
			allowed, named = allowed&^values, named || values.Overlaps(AMD64|ARM64)
		}
	}
	return allowed, named
}
