package clusterapi

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const pausedKey = prefix + "paused"

// family is a pool's object with the objects that it owns.
type family struct {
	key
	*scalable
	// sets are those of a MachineDeployment.
	sets []*scalable
	// members are sorted by name.
	members []member
}

type member struct {
	*machine
	// set is nil in a MachinePool, and where the input lacks it.
	set *scalable
}

func (s *scalable) replicas() int { return int(ptr.Deref(s.Spec.Replicas, 1)) }

// paused says why the pool's controller would not act on a new size, or is empty.
func (f *family) paused() string {
	const managedByKey = prefix + "replicas-managed-by"
	switch {
	case f.DeletionTimestamp != nil:
		return "it is being deleted"
	case has(f, pausedKey):
		return "it has the annotation " + pausedKey
	case f.Status.is("Paused", metav1.ConditionTrue):
		return "its Paused condition is true"
	case f.kind == poolKind && has(f, managedByKey) && f.Annotations[managedByKey] != "false":
		return "it has the annotation " + managedByKey
	}
	return ""
}

// rolling reports whether machines of an earlier template have yet to be replaced.
func (f *family) rolling() bool {
	inUse := slices.DeleteFunc(slices.Clone(f.sets), func(set *scalable) bool { return set.replicas() == 0 })
	return f.Status.is("RollingOut", metav1.ConditionTrue) ||
		len(inUse) > 1 || len(inUse) == 1 && inUse[0].blueprint() != f.blueprint() ||
		slices.ContainsFunc(f.members, func(m member) bool { return !m.deleting() && f.outdated(m) })
}

func (f *family) outdated(m member) bool { return m.set != nil && m.set.blueprint() != f.blueprint() }

// those returns the members that pass a test.
func (f *family) those(test func(*machine) bool) []*machine {
	var machines []*machine
	for _, m := range f.members {
		if test(m.machine) {
			machines = append(machines, m.machine)
		}
	}
	return machines
}

func (f *family) live() []*machine { return f.those(func(m *machine) bool { return !m.deleting() }) }
