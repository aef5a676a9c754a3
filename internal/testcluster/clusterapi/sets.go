package clusterapi

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// DeleteAnnotation puts a machine in line for deletion, after those being deleted.
const DeleteAnnotation = prefix + "delete-machine"

// syncDeployment gives a deployment a set for its template, which makes up for
// what older sets lack. As with the strategy OnDelete, a rollout never ends by itself.
func (s *Simulator) syncDeployment(ctx context.Context, d *object) error {
	hash := fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, field[map[string]any](d, "spec.template.spec"))))
	name, wanted := d.GetName()+"-"+hash, Replicas(d)
	for _, old := range s.ownedBy(d, Set) {
		if old.GetName() == name {
			continue
		}
		size := min(wanted, Replicas(old))
		if err := s.resize(ctx, old, size); err != nil {
			return err
		}
		wanted -= size
	}
	if set := s.cached(Set, cache.NewObjectName(d.GetNamespace(), name)); set != nil {
		return s.resize(ctx, set, wanted)
	}
	set := child(d, Set)
	set.SetName(name)
	set.SetAnnotations(d.GetAnnotations()) // bounds and all
	for _, path := range []string{"spec.clusterName", "spec.selector", "spec.template"} {
		setField(set, path, field[any](d, path))
	}
	setField(set, "spec.replicas", int64(wanted))
	_, err := s.api(set).Create(ctx, set, metav1.CreateOptions{})
	return err
}

func (s *Simulator) resize(ctx context.Context, set *object, replicas int) error {
	if Replicas(set) == replicas {
		return nil
	}
	set = set.DeepCopy()
	setField(set, "spec.replicas", int64(replicas))
	return s.update(ctx, set)
}

func child(owner *object, kind string) *object {
	o := &object{}
	o.SetGroupVersionKind(owner.GroupVersionKind().GroupVersion().WithKind(kind))
	o.SetNamespace(owner.GetNamespace())
	o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	own := labels.Set{}
	for key, value := range field[map[string]any](owner, "spec.template.metadata.labels") {
		own[key] = fmt.Sprint(value)
	}
	o.SetLabels(own)
	return o
}

// syncSet sizes a MachineSet, which counts deleting machines, or a MachinePool, which does not.
func (s *Simulator) syncSet(ctx context.Context, set *object) error {
	machines := s.ownedBy(set, machineKind)
	if set.GetKind() == Pool {
		machines = slices.DeleteFunc(machines, deleting)
	}
	slices.SortFunc(machines, func(a, b *object) int {
		return cmp.Or(cmp.Compare(deleteScore(b), deleteScore(a)), cmp.Compare(a.GetName(), b.GetName()))
	})
	surplus := len(machines) - Replicas(set)
	if err := s.createMachines(ctx, set, -surplus); err != nil {
		return err
	}
	for _, m := range machines[:max(0, surplus)] {
		if deleting(m) {
			continue
		}
		if err := s.api(m).Delete(ctx, m.GetName(), metav1.DeleteOptions{}); err != nil {
			return err
		}
		defer s.awaitCache(ctx, m, func(cached *object) bool { return cached == nil || deleting(cached) })
	}
	if field[int64](set, "status.observedGeneration") == set.GetGeneration() {
		return nil
	}
	setField(set, "status.observedGeneration", set.GetGeneration())
	_, err := s.api(set).UpdateStatus(ctx, set, metav1.UpdateOptions{})
	return err
}

func deleting(m *object) bool { return m.GetDeletionTimestamp() != nil }

// deleteScore ranks a machine as the order Random does. The highest goes first.
func deleteScore(m *object) int {
	switch {
	case deleting(m):
		return 100
	case annotated(m, DeleteAnnotation):
		return 80
	case field[string](m, "status.nodeRef.name") == "" || Lost(m):
		return 50
	}
	return 20
}

func (s *Simulator) createMachines(ctx context.Context, set *object, n int) error {
	for range n {
		m := child(set, machineKind)
		m.SetGenerateName(set.GetName() + "-")
		m.SetFinalizers([]string{machineFinalizer})
		setField(m, "spec", field[any](set, "spec.template.spec"))
		if annotations := field[any](set, "spec.template.metadata.annotations"); annotations != nil {
			setField(m, "metadata.annotations", annotations)
		}
		m, err := s.api(m).Create(ctx, m, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		defer s.awaitCache(ctx, m, func(cached *object) bool { return cached != nil })
	}
	return nil
}

// awaitCache keeps the controller from acting twice on one difference.
func (s *Simulator) awaitCache(ctx context.Context, m *object, caughtUp func(cached *object) bool) {
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) {
		return caughtUp(s.cached(machineKind, cache.MetaObjectToName(m))), nil
	})
}
