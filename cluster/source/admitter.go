package source

import (
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/cluster/source/internal/admit"
	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// admitter stands between a watch and its sink. What a DaemonSet takes of a new
// node depends on the policies that its pod will be admitted under, so the sink
// gets its template as admitted, and again when a policy changes.
type admitter struct {
	sink Sink

	mu         sync.Mutex
	policies   *admit.Policies
	daemonSets map[types.NamespacedName]*appsv1.DaemonSet
}

func newAdmitter(sink Sink) *admitter {
	return &admitter{sink: sink, policies: admit.NewPolicies(), daemonSets: map[types.NamespacedName]*appsv1.DaemonSet{}}
}

func (a *admitter) put(kind *kinds.Kind, obj kinds.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if set, ok := obj.(*appsv1.DaemonSet); ok {
		a.daemonSets[nameOf(set)] = set
		a.admit(set)
		return
	}
	if !kind.Internal {
		a.sink.Put(obj)
	}
	if a.policies.Put(obj) {
		a.readmit(obj.GetNamespace())
	}
}

func (a *admitter) delete(kind *kinds.Kind, obj kinds.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, ok := obj.(*appsv1.DaemonSet); ok {
		delete(a.daemonSets, nameOf(obj))
	}
	if !kind.Internal {
		a.sink.Delete(obj)
	}
	if a.policies.Delete(obj) {
		a.readmit(obj.GetNamespace())
	}
}

// readmit covers a namespace, or all of them if it is empty.
func (a *admitter) readmit(namespace string) {
	for _, set := range a.daemonSets {
		if namespace == "" || set.Namespace == namespace {
			a.admit(set)
		}
	}
}

func (a *admitter) admit(set *appsv1.DaemonSet) {
	set = set.DeepCopy()
	a.policies.Pod(set.Namespace, set.Spec.Template.Labels, &set.Spec.Template.Spec)
	a.sink.Put(set)
}
