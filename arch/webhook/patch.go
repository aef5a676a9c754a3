package webhook

import (
	"fmt"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
)

const (
	nodeAffinityPath = "/spec/affinity/nodeAffinity"
	requiredPath     = nodeAffinityPath + "/requiredDuringSchedulingIgnoredDuringExecution"
	gatesPath        = "/spec/schedulingGates"
)

// patch is a JSON patch. It names only what it changes, so the fields of newer
// Kubernetes versions, which we cannot decode, are safe from it.
type patch []jsonpatch.Operation

// patchFor makes only changes that the API server also allows on a gated pod.
func patchFor(pod *corev1.Pod, c change) patch {
	var p patch
	if c.narrowTo != 0 {
		p.narrow(pod, c.narrowTo)
		p.annotate(pod, NarrowedAnnotation, c.narrowTo.String())
	}
	extend(&p, "/spec/tolerations", pod.Spec.Tolerations, c.tolerations...)
	switch i := gateIndex(pod, Gate); {
	case c.wait && i < 0:
		extend(&p, gatesPath, pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: Gate})
	case !c.wait && i >= 0:
		p = append(p, jsonpatch.NewOperation("remove", fmt.Sprintf("%s/%d", gatesPath, i), nil))
	}
	return p
}

func (p *patch) narrow(pod *corev1.Pod, to arch.Set) {
	condition := corev1.NodeSelectorRequirement{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: to.Names()}
	only := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{condition}}}}
	switch affinity, required := pod.Spec.Affinity, requiredAffinity(pod); {
	case affinity == nil:
		add(p, "/spec/affinity", corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: only}})
	case affinity.NodeAffinity == nil:
		add(p, nodeAffinityPath, corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: only})
	case required == nil:
		add(p, requiredPath, only)
	default:
		for i, term := range required.NodeSelectorTerms {
			// An empty term matches no node, so a condition would widen it.
			if len(term.MatchExpressions)+len(term.MatchFields) > 0 {
				extend(p, fmt.Sprintf("%s/nodeSelectorTerms/%d/matchExpressions", requiredPath, i), term.MatchExpressions, condition)
			}
		}
	}
}

func (p *patch) annotate(pod *corev1.Pod, key, value string) {
	if len(pod.Annotations) == 0 {
		add(p, "/metadata/annotations", map[string]string{key: value})
	} else {
		add(p, "/metadata/annotations/"+strings.ReplaceAll(key, "/", "~1"), value)
	}
}

func add[T any](p *patch, path string, value T) {
	*p = append(*p, jsonpatch.NewOperation("add", path, value))
}

// extend appends to a list that may be absent.
func extend[T any](p *patch, path string, present []T, more ...T) {
	if len(present) == 0 && len(more) > 0 {
		add(p, path, more)
		return
	}
	for _, item := range more {
		add(p, path+"/-", item)
	}
}
