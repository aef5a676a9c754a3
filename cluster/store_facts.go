package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

const stockLease = "cluster-autoscaler"

// facts is all that a store knows beside pods, nodes and pools.
type facts struct {
	replicas   tracked[Owner, int]
	daemons    tracked[Owner, Daemon]
	budgets    tracked[Owner, *Budget]
	namespaces tracked[string, labels.Set]
	configMaps tracked[string, *corev1.ConfigMap]
	updating   tracked[string, labels.Selector]

	stockLeaseExpiry time.Time
	upgrading        bool
}

// tracked is a map that is copied into a snapshot only when it has changed.
type tracked[K comparable, V any] struct {
	values  map[K]V
	changed bool
}

func (t *tracked[K, V]) set(key K, value V, present bool) bool {
	if t.values == nil {
		t.values = map[K]V{}
	}
	set(t.values, key, value, present)
	t.changed = true
	return true
}

// take reports whether the map changed since the last call.
func (t *tracked[K, V]) take() bool {
	changed := t.changed
	t.changed = false
	return changed
}

func (f *facts) apply(object runtime.Object, present bool) (changed bool) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return f.setReplicas("Deployment", &o.ObjectMeta, o.Spec.Replicas, present)
	case *appsv1.ReplicaSet:
		return f.setReplicas("ReplicaSet", &o.ObjectMeta, o.Spec.Replicas, present)
	case *appsv1.StatefulSet:
		return f.setReplicas("StatefulSet", &o.ObjectMeta, o.Spec.Replicas, present)
	case *corev1.ReplicationController:
		return f.setReplicas("ReplicationController", &o.ObjectMeta, o.Spec.Replicas, present)
	case *batchv1.Job:
		return f.setReplicas("Job", &o.ObjectMeta, o.Spec.Parallelism, present)
	case *appsv1.DaemonSet:
		owner := Owner{"DaemonSet", o.Namespace, o.Name}
		return f.daemons.set(owner, Daemon{owner, daemonClass(o.Namespace, &o.Spec.Template)}, present && o.DeletionTimestamp == nil)
	case *policyv1.PodDisruptionBudget:
		return f.budgets.set(Owner{Namespace: o.Namespace, Name: o.Name}, newBudget(o), present)
	case *corev1.Namespace:
		return f.namespaces.set(o.Name, labels.Merge(o.Labels, labels.Set{corev1.LabelMetadataName: o.Name}), present)
	case *corev1.ConfigMap:
		return f.configMaps.set(o.Name, o, present)
	case *coordinationv1.Lease:
		return f.setLease(o, present)
	case *unstructured.Unstructured:
		return f.setRollout(o, present)
	}
	return false
}

func (f *facts) setReplicas(kind string, meta *metav1.ObjectMeta, replicas *int32, present bool) (changed bool) {
	owner, wanted := Owner{kind, meta.Namespace, meta.Name}, int(ptr.Deref(replicas, 1))
	if old, known := f.replicas.values[owner]; known == present && old == wanted {
		return false
	}
	return f.replicas.set(owner, wanted, present)
}

func (f *facts) setLease(lease *coordinationv1.Lease, present bool) (changed bool) {
	if lease.Name != stockLease {
		return false
	}
	f.stockLeaseExpiry = time.Time{}
	if spec := lease.Spec; present && ptr.Deref(spec.HolderIdentity, "") != "" && spec.RenewTime != nil {
		f.stockLeaseExpiry = spec.RenewTime.Add(time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 15)) * time.Second)
	}
	return true
}

// rollout is the part of a ClusterVersion or MachineConfigPool that we read.
type rollout struct {
	Spec struct {
		NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
	} `json:"spec"`
	Status struct {
		Conditions []rolloutCondition `json:"conditions"`
	} `json:"status"`
}

type rolloutCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// setRollout takes an object that it cannot read for a rollout of every node,
// which errs towards keeping them.
func (f *facts) setRollout(object *unstructured.Unstructured, present bool) (changed bool) {
	kind := object.GetKind()
	if kind != "ClusterVersion" && kind != "MachineConfigPool" {
		return false
	}
	var r rollout
	unreadable := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r) != nil
	is := func(condition string) bool {
		return present && (unreadable || slices.Contains(r.Status.Conditions, rolloutCondition{condition, "True"}))
	}
	if kind == "ClusterVersion" {
		f.upgrading = is("Progressing")
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(r.Spec.NodeSelector)
	if err != nil || r.Spec.NodeSelector == nil {
		selector = labels.Everything()
	}
	return f.updating.set(object.GetName(), selector, is("Updating"))
}

func (f *facts) publish(s *Snapshot) {
	s.StockLeaseExpiry, s.Upgrading = f.stockLeaseExpiry, f.upgrading
	if f.replicas.take() {
		s.Replicas = maps.Clone(f.replicas.values)
	}
	if f.namespaces.take() {
		s.NamespaceLabels = maps.Clone(f.namespaces.values)
	}
	if f.configMaps.take() {
		s.ConfigMaps = maps.Clone(f.configMaps.values)
	}
	if f.updating.take() {
		s.Updating = slices.Collect(maps.Values(f.updating.values))
	}
	if f.daemons.take() {
		s.Daemons = byOwner(f.daemons.values)
	}
	if f.budgets.take() {
		s.Budgets = byOwner(f.budgets.values)
	}
}

func byOwner[V any](values map[Owner]V) []V {
	sorted := make([]V, 0, len(values))
	for _, owner := range slices.SortedFunc(maps.Keys(values), CompareOwners) {
		sorted = append(sorted, values[owner])
	}
	return sorted
}

// CompareOwners orders owners by namespace, name and kind.
func CompareOwners(a, b Owner) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
