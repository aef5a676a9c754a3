package replicas

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/archscaler/archscaler/cluster/source/internal/admit"
	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// Census finds out which pods each workload has. Give it every workload and
// claim, then every pod, each in a fixed order; then call Reconcile.
type Census struct {
	policies *admit.Policies
	sink     Sink

	workloads []*workload
	byName    map[ref]*workload
	byLabel   map[label][]candidate
	// taken has the pods and claims that exist.
	taken sets.Set[ref]
}

type ref struct{ kind, namespace, name string }

// label is a label in a namespace. An empty key stands for any.
type label struct{ namespace, key, value string }

type candidate struct {
	*workload
	selects labels.Selector
}

const claimKind = "PersistentVolumeClaim"

// parentKind is the kind that makes each of the kinds that are one revision.
var parentKind = map[string]string{"ReplicaSet": "Deployment", "ReplicationController": "DeploymentConfig"}

// NewCensus returns an empty census, which admits the pods and claims that it
// makes under policies and hands them to sink.
func NewCensus(policies *admit.Policies, sink Sink) *Census {
	return &Census{policies: policies, sink: sink, byName: map[ref]*workload{}, byLabel: map[label][]candidate{}, taken: sets.New[ref]()}
}

// Version is an object as a plan has it.
type Version struct {
	kinds.Object
	Origin string
	// Settled objects come from a whole cluster, whose controllers have acted on them.
	Settled bool
	// Previous is the cluster's version, if this one replaces it.
	Previous kinds.Object
}

// Add records a workload or a claim, and ignores other objects.
func (c *Census) Add(v Version) {
	if _, ok := v.Object.(*corev1.PersistentVolumeClaim); ok {
		c.taken.Insert(ref{claimKind, v.GetNamespace(), v.GetName()})
	}
	w := asWorkload(v.Object)
	if w == nil {
		return
	}
	w.origin, w.settled, w.previous = v.Origin, v.Settled, asWorkload(v.Previous)
	name := ref{w.kind(), w.GetNamespace(), w.GetName()}
	if parent := c.parent(w); parent != nil {
		c.byName[name] = parent
		return
	}
	c.byName[name] = w
	c.workloads = append(c.workloads, w)
	c.index(w)
}

// parent returns the workload that w is a revision of.
func (c *Census) parent(w *workload) *workload {
	kind, ok := parentKind[w.kind()]
	if !ok {
		return nil
	}
	if owner := controllerOf(w); owner != nil {
		return c.byName[ref{owner.Kind, w.GetNamespace(), owner.Name}]
	}
	return c.selecting(w.GetNamespace(), w.template.Labels, kind)
}

// controllerOf also accepts a sole owner that is not marked as the controller,
// as people write them.
func controllerOf(obj metav1.Object) *metav1.OwnerReference {
	if owners := obj.GetOwnerReferences(); len(owners) == 1 && owners[0].Controller == nil && owners[0].UID == "" {
		return &owners[0]
	}
	return metav1.GetControllerOfNoCopy(obj)
}

// index files w under the least used label that it requires, so that a pod is
// compared with few selectors.
func (c *Census) index(w *workload) {
	selector, err := metav1.LabelSelectorAsSelector(w.selector)
	if err != nil || w.selector == nil || selector.Empty() {
		return
	}
	best := label{namespace: w.GetNamespace()}
	for _, key := range slices.Sorted(maps.Keys(w.selector.MatchLabels)) {
		l := label{best.namespace, key, w.selector.MatchLabels[key]}
		if best.key == "" || len(c.byLabel[l]) < len(c.byLabel[best]) {
			best = l
		}
	}
	c.byLabel[best] = append(c.byLabel[best], candidate{w, selector})
}

// selecting returns the workload that selects the labels; of several, the most
// specific. An empty kind stands for any.
func (c *Census) selecting(namespace string, set labels.Set, kind string) *workload {
	var best *workload
	consider := func(l label) {
		for _, w := range c.byLabel[l] {
			if (kind == "" || w.kind() == kind) && w.selects.Matches(set) && (best == nil || w.narrowerThan(best)) {
				best = w.workload
			}
		}
	}
	consider(label{namespace: namespace})
	for key, value := range set {
		consider(label{namespace, key, value})
	}
	return best
}

func (w *workload) narrowerThan(other *workload) bool {
	terms := func(s *metav1.LabelSelector) int { return len(s.MatchLabels) + len(s.MatchExpressions) }
	if a, b := terms(w.selector), terms(other.selector); a != b {
		return a > b
	}
	return w.GetName()+"/"+w.kind() < other.GetName()+"/"+other.kind()
}

// Count credits a pod to its workload.
func (c *Census) Count(pod *corev1.Pod) {
	if !Finished(pod) {
		c.taken.Insert(ref{"Pod", pod.Namespace, pod.Name})
	}
	switch w := c.workloadOf(pod); {
	case w == nil:
	case pod.Status.Phase == corev1.PodSucceeded:
		w.succeeded++
	case !Finished(pod) && pod.DeletionTimestamp == nil:
		w.members = append(w.members, member{pod.Name, pod.Spec.NodeName != "", pod.CreationTimestamp})
	}
}

// Finished reports whether a pod has stopped for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (c *Census) workloadOf(pod *corev1.Pod) *workload {
	owner := controllerOf(pod)
	if owner == nil {
		return c.selecting(pod.Namespace, pod.Labels, "")
	}
	if w := c.byName[ref{owner.Kind, pod.Namespace, owner.Name}]; w != nil {
		return w
	}
	kind, ok := parentKind[owner.Kind]
	if !ok {
		return nil
	}
	// A dump often lacks the revisions, which are named <parent>-<suffix>.
	if end := strings.LastIndexByte(owner.Name, '-'); end > 0 {
		if w := c.byName[ref{kind, pod.Namespace, owner.Name[:end]}]; w != nil {
			return w
		}
	}
	return c.selecting(pod.Namespace, pod.Labels, kind)
}
