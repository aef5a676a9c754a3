package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/archscaler/archscaler/arch"
)

// Class is a kind of pod: the scheduler cannot tell its members apart.
type Class struct {
	*Spec
	// ID is the same in every process, and gives classes their order.
	ID string
	// Slot names the kind of room that a member needs. Unlike ID it leaves out
	// labels, so it stays the same when others' selectors come and go.
	Slot string

	// Requests includes volume attachments, but for those of Volumes.Disks.
	Requests Resources
	// Labels holds only the keys that some selector in the cluster reads.
	Labels  labels.Set
	Volumes Volumes
	// Arch is what the pod is known to run on, or empty.
	Arch arch.Set
	// Inspecting is set for pending pods whose Arch a lookup is about to tell.
	Inspecting bool
	// Terminating pods take room, but do not count towards a spread.
	Terminating bool

	key  string
	pods int // how many stored pods belong to it
}

// ClassOf returns a class of its own for a pod that is in no snapshot.
func ClassOf(pod *corev1.Pod) *Class { return standalone(pod, false) }

func standalone(pod *corev1.Pod, daemon bool) *Class {
	src := sourceOf(pod, daemon)
	var f fingerprint
	f.spec(src)
	spec := newSpec(src, f)
	f.labels(pod.Labels, "")
	return newClass(traits{spec: spec, arch: spec.Selection.Arch}, pod.Labels, f)
}

// traits are what, with the relevant labels, makes a class.
type traits struct {
	spec        *Spec
	volumes     Volumes
	arch        arch.Set
	inspecting  bool
	terminating bool
}

func (f *fingerprint) class(t traits, podLabels map[string]string, relevant []string) {
	f.text(t.spec.id, t.volumes.key)
	f.number(int64(t.arch))
	f.flag(t.terminating)
	if t.inspecting {
		f.number(-1) // no label's length
	}
	for _, disk := range t.volumes.Disks {
		f.number(-2) // nor is this
		f.text(disk.ID, string(disk.Attachment))
		f.number(int64(disk.Access))
	}
	for _, key := range relevant {
		if value, set := podLabels[key]; set {
			f.text(key, value)
		}
	}
}

func newClass(t traits, relevant labels.Set, f fingerprint) *Class {
	var slot fingerprint
	slot.text(t.spec.id, t.volumes.key)
	if t.arch != t.spec.Selection.Arch {
		slot.number(int64(t.arch))
	}
	c := &Class{
		Spec: t.spec, ID: f.id(), Slot: slot.id(),
		Labels: relevant, Volumes: t.volumes, Arch: t.arch, Inspecting: t.inspecting, Terminating: t.terminating,
		key: string(f),
	}
	c.Requests.Add(t.spec.requests, 1)
	c.Requests.Add(t.volumes.attachments, 1)
	return c
}

func project(podLabels map[string]string, relevant []string) labels.Set {
	projected := labels.Set{}
	for key, value := range podLabels {
		if _, found := slices.BinarySearch(relevant, key); found {
			projected[key] = value
		}
	}
	return projected
}

func compareClasses(a, b *Class) int {
	if a == b {
		return 0
	}
	return strings.Compare(a.ID, b.ID)
}

// daemonClass is the class of the pod that a DaemonSet would make, with the
// tolerations that its controller adds.
func daemonClass(namespace string, template *corev1.PodTemplateSpec) *Class {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = namespace
	keys := []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure,
	}
	if pod.Spec.HostNetwork {
		keys = append(keys, corev1.TaintNodeNetworkUnavailable)
	}
	pod.Spec.Tolerations = slices.Clip(pod.Spec.Tolerations)
	for _, key := range keys {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return standalone(pod, true)
}
