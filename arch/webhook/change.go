// Package webhook tells the scheduler what is known of a new pod's
// architectures, by narrowing its node affinity. A pod whose images are still
// being looked up waits behind a scheduling gate.
package webhook

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
)

const (
	// Gate holds a pod back from the scheduler while its images are looked up.
	Gate = "archscaler.io/image-inspection"
	// NarrowedAnnotation lists the architectures to which we narrowed a pod. It
	// tells our affinity from the user's when a sidecar is added after us.
	NarrowedAnnotation = "archscaler.io/narrowed-to"
)

// change is what is to be done to a pod.
type change struct {
	// narrowTo is empty if the affinity stays.
	narrowTo    arch.Set
	tolerations []corev1.Toleration
	// wait is set if the verdict is yet to come.
	wait    bool
	problem string
}

// decide only ever adds conditions to those that a pod has.
func decide(pod *corev1.Pod, options arch.Options, judge func(arch.Query) arch.Verdict) change {
	selected, named := arch.Selected(pod.Spec.NodeSelector, requiredAffinity(pod))
	if _, ours := pod.Annotations[NarrowedAnnotation]; named && !ours {
		return change{tolerations: missingTolerations(pod, selected, options)}
	}
	verdict := judge(arch.QueryOf(pod))
	if verdict.Pending {
		return change{wait: true}
	}
	c, runsOn := change{problem: verdict.Problem}, verdict.Set
	if named {
		if runsOn == 0 {
			// What we wrote earlier took no account of the image that is unknown.
			runsOn = options.Assume
		}
		runsOn &= selected
	}
	if runsOn != selected {
		c.narrowTo = runsOn
	}
	c.tolerations = missingTolerations(pod, runsOn, options)
	return c
}

func requiredAffinity(pod *corev1.Pod) *corev1.NodeSelector {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func missingTolerations(pod *corev1.Pod, runsOn arch.Set, options arch.Options) []corev1.Toleration {
	if !runsOn.Overlaps(arch.ARM64) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(options.Webhook.Tolerations), func(t corev1.Toleration) bool {
		return slices.Contains(pod.Spec.Tolerations, t)
	})
}

func gateIndex(pod *corev1.Pod, name string) int {
	return slices.Index(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
}
