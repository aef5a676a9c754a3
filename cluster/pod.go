package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	stockPrefix                = "cluster-autoscaler.kubernetes.io/"
	safeToEvictAnnotation      = stockPrefix + "safe-to-evict"
	safeVolumesAnnotation      = stockPrefix + "safe-to-evict-local-volumes"
	daemonEvictionAnnotation   = stockPrefix + "enable-ds-eviction"
	daemonPodAnnotation        = stockPrefix + "daemonset-pod"
	scaleUpDelayAnnotation     = stockPrefix + "pod-scale-up-delay"
	deschedulerEvictAnnotation = "descheduler.alpha.kubernetes.io/evict"
)

// Pod is what sets one pod apart from the others of its class.
type Pod struct {
	Class  *Class
	Labels map[string]string
	PodFacts

	spec   *Spec
	images *imageSet
	claims []claim
	disks  []Disk
	gone   bool // replaced or deleted; only the store reads it
}

// PodFacts are a pod's comparable fields.
type PodFacts struct {
	Namespace, Name string
	UID             types.UID
	Created         time.Time
	// Owner is the pod's controller, and zero if it has none.
	Owner Owner
	// Workload is what a person calls the pod's family: the Deployment of its
	// ReplicaSet, else its owner, else the pod itself.
	Workload Owner

	Node      string
	Nominated string
	// Unschedulable is set once the scheduler has tried the pod and failed.
	Unschedulable bool
	Gated         bool
	ScaleUpDelay  time.Duration

	// Started is set once the pod has left the Pending phase.
	Started, Ready bool
	// Deadline is when a terminating pod's grace period ends.
	Deadline    time.Time
	GracePeriod time.Duration

	Mirror bool
	// SafeToEvict and EvictDaemon are the stock autoscaler's annotations.
	SafeToEvict, EvictDaemon string
	// DeschedulerEvict is set by the descheduler's annotation.
	DeschedulerEvict bool
	// LocalVolumes is set for any hostPath or emptyDir; LocalData only for one
	// that is on disk and not declared safe to lose.
	LocalVolumes, LocalData bool
	Claims                  bool
}

// Owner names a controller.
type Owner struct{ Kind, Namespace, Name string }

// String gives "namespace/name".
func (o Owner) String() string { return o.Namespace + "/" + o.Name }

// String gives "namespace/name".
func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

// Terminating reports whether the pod is being deleted.
func (p *Pod) Terminating() bool { return !p.Deadline.IsZero() }

// ComparePods orders pods by namespace and name.
func ComparePods(a, b *Pod) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}

func newPod(object *corev1.Pod) *Pod {
	p := &Pod{Labels: object.Labels, claims: claimsOf(object), disks: inlineDisks(object), PodFacts: PodFacts{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID,
		Created:     object.CreationTimestamp.UTC(),
		Node:        object.Spec.NodeName,
		Gated:       len(object.Spec.SchedulingGates) > 0,
		Started:     object.Status.Phase != corev1.PodPending,
		GracePeriod: time.Duration(ptr.Deref(object.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second,
	}}
	p.Claims = len(p.claims) > 0
	if object.DeletionTimestamp != nil {
		p.Deadline = object.DeletionTimestamp.UTC()
	}
	p.readOwner(object)
	p.readStatus(&object.Status)
	p.readAnnotations(object.Annotations)
	p.readLocalVolumes(object)
	return p
}

func (p *Pod) readOwner(object *corev1.Pod) {
	p.Workload = Owner{"Pod", p.Namespace, p.Name}
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil {
		return
	}
	p.Owner = Owner{ref.Kind, p.Namespace, ref.Name}
	p.Workload = p.Owner
	if hash := object.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; ref.Kind == "ReplicaSet" && hash != "" {
		if name, cut := strings.CutSuffix(ref.Name, hash); cut {
			p.Workload = Owner{"Deployment", p.Namespace, strings.TrimSuffix(name, "-")}
		}
	}
}

func (p *Pod) readStatus(status *corev1.PodStatus) {
	if p.Node == "" {
		p.Nominated = status.NominatedNodeName
	} else {
		// A pod written by hand, with a node and no conditions, is meant to be running.
		p.Ready = p.Started && len(status.Conditions) == 0
	}
	for i := range status.Conditions {
		switch c := &status.Conditions[i]; c.Type {
		case corev1.PodReady:
			p.Ready = c.Status == corev1.ConditionTrue
		case corev1.PodScheduled:
			p.Unschedulable = c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
		}
	}
}

func (p *Pod) readAnnotations(annotations map[string]string) {
	if len(annotations) == 0 {
		return
	}
	_, p.Mirror = annotations[corev1.MirrorPodAnnotationKey]
	_, p.DeschedulerEvict = annotations[deschedulerEvictAnnotation]
	p.SafeToEvict = annotations[safeToEvictAnnotation]
	p.EvictDaemon = annotations[daemonEvictionAnnotation]
	if delay, set := annotations[scaleUpDelayAnnotation]; set {
		p.ScaleUpDelay, _ = time.ParseDuration(delay) // like the stock autoscaler, pass over a bad value
	}
}

func (p *Pod) readLocalVolumes(object *corev1.Pod) {
	for i := range object.Spec.Volumes {
		volume := &object.Spec.Volumes[i]
		if volume.HostPath == nil && volume.EmptyDir == nil {
			continue
		}
		p.LocalVolumes = true
		onDisk := volume.HostPath != nil || volume.EmptyDir.Medium != corev1.StorageMediumMemory
		safe := slices.Contains(strings.Split(object.Annotations[safeVolumesAnnotation], ","), volume.Name)
		p.LocalData = p.LocalData || onDisk && !safe
	}
}

func (p *Pod) belongsToNode(object *corev1.Pod) bool {
	return p.Mirror || p.Owner.Kind == "DaemonSet" || object.Annotations[daemonPodAnnotation] == "true"
}

// same reports whether an update changed nothing that we read.
func (p *Pod) same(q *Pod) bool {
	return p.PodFacts == q.PodFacts && p.spec == q.spec && p.images == q.images && maps.Equal(p.Labels, q.Labels) &&
		sameClaims(p.claims, q.claims) && slices.Equal(p.disks, q.disks)
}

func compareByClass(a, b *Pod) int {
	if a.Class == b.Class {
		return ComparePods(a, b)
	}
	return cmp.Or(compareClasses(a.Class, b.Class), ComparePods(a, b))
}

// GroupPods sorts pods into groups. It takes over the slice.
func GroupPods(pods []*Pod) []Group {
	slices.SortFunc(pods, compareByClass)
	var groups []Group
	for len(pods) > 0 {
		n := 1
		for n < len(pods) && pods[n].Class == pods[0].Class {
			n++
		}
		groups = append(groups, Group{pods[0].Class, pods[:n:n]})
		pods = pods[n:]
	}
	return groups
}
