package arch

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Annotation on a pod lists the architectures that it runs on, with commas.
const Annotation = "archscaler.io/architectures"

// Query is all that bears on a pod's architectures, apart from its selectors.
type Query struct {
	Namespace      string
	ServiceAccount string
	PullSecrets    []string
	// Images are sorted, and include those of init containers.
	Images []string
	// Annotated is the value of Annotation.
	Annotated string
}

// QueryOf returns the query for a pod. That of a Windows pod has no images,
// since only an image's Linux platforms are counted.
func QueryOf(pod *corev1.Pod) Query {
	q := Query{Namespace: pod.Namespace, ServiceAccount: pod.Spec.ServiceAccountName, Annotated: pod.Annotations[Annotation]}
	if OnWindows(&pod.Spec) {
		return q
	}
	for _, secret := range pod.Spec.ImagePullSecrets {
		q.PullSecrets = append(q.PullSecrets, secret.Name)
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			q.Images = append(q.Images, containers[i].Image)
		}
	}
	slices.Sort(q.Images)
	q.Images = slices.Compact(q.Images)
	return q
}

// OnWindows reports whether a pod is meant for Windows nodes.
func OnWindows(spec *corev1.PodSpec) bool {
	return spec.OS != nil && spec.OS.Name == corev1.Windows || spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows)
}

// Verdict is what is known of the architectures of an image or a pod.
type Verdict struct {
	// Set is empty if they are not known.
	Set Set
	// Pending is set while a lookup is worth waiting for.
	Pending bool
	// Problem says what went wrong on the way, or is empty.
	Problem string
}

// Decide gives the verdict on a pod: that of its annotation, or else the
// architectures that all its images share.
func (q Query) Decide(judge func(image string) Verdict) Verdict {
	if q.Annotated == "" {
		return q.shared(judge)
	}
	set, err := Parse(strings.Split(q.Annotated, ",")...)
	if err == nil {
		return Verdict{Set: set}
	}
	v := q.shared(judge)
	v.Problem = fmt.Sprintf("the annotation %s of a pod in %s is ignored: %.200s", Annotation, q.Namespace, err)
	return v
}

func (q Query) shared(judge func(image string) Verdict) Verdict {
	if len(q.Images) == 0 {
		return Verdict{}
	}
	all, complete := Verdict{Set: Any}, true
	for _, image := range q.Images {
		v := judge(image)
		all.Set &= cmp.Or(v.Set, Any)
		all.Pending, all.Problem = all.Pending || v.Pending, cmp.Or(all.Problem, v.Problem)
		complete = complete && v.Set != 0
	}
	switch {
	case all.Set == 0:
		return Verdict{Problem: fmt.Sprintf("the images %.500q share no architecture", q.Images)}
	case bits.OnesCount8(uint8(all.Set)) == 1:
		// Whatever the other images have, the pod can run nowhere else.
		all.Pending = false
	case !complete:
		all.Set = 0
	}
	return all
}
