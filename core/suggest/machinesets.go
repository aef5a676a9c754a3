package suggest

import (
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/nodepools"
)

// MachineSets is a source.Sink that keeps MachineSets whole, which a snapshot
// does not. Its zero value is empty.
type MachineSets struct {
	mu   sync.Mutex
	sets map[types.NamespacedName]*machinev1.MachineSet
}

// Put implements source.Sink.
func (m *MachineSets) Put(object runtime.Object) {
	if set, ok := object.(*machinev1.MachineSet); ok {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.sets == nil {
			m.sets = map[types.NamespacedName]*machinev1.MachineSet{}
		}
		m.sets[types.NamespacedName{Namespace: set.Namespace, Name: set.Name}] = set
	}
}

// Delete implements source.Sink.
func (m *MachineSets) Delete(object runtime.Object) {
	if set, ok := object.(*machinev1.MachineSet); ok {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.sets, types.NamespacedName{Namespace: set.Namespace, Name: set.Name})
	}
}

// of is nil for a pool of another API.
func (m *MachineSets) of(pool *nodepools.Pool) *machinev1.MachineSet {
	if pool.Object.APIVersion != machinev1.GroupVersion.String() {
		return nil
	}
	return m.sets[types.NamespacedName{Namespace: pool.Object.Namespace, Name: pool.Object.Name}]
}
