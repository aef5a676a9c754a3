// Package machineapi adapts OpenShift's MachineSets to pools.
package machineapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/nodepools"
)

const (
	kind        = "MachineSet"
	stockPrefix = "machine.openshift.io/"
	// defaultNamespace stands in where a file names none.
	defaultNamespace = "openshift-machine-api"
)

type key = types.NamespacedName

// Inventory implements nodepools.Inventory for typed MachineSets and Machines,
// and unstructured MachineAutoscalers. It reads each object once, and a pool
// that nothing has touched keeps its address from call to call. Objects must not
// be changed after Put.
type Inventory struct {
	sets        map[key]*machineSet
	autoscalers map[key]*autoscaler
	// members has the machines of each set by name, and homes the reverse.
	members map[key]map[string]*machine
	homes   map[key]key
	// orphans have no controller, and join the first set that selects them.
	orphans map[key]*machine
	// rehome is set when that may have changed for any orphan.
	rehome bool
}

var _ nodepools.Inventory = (*Inventory)(nil)

// NewInventory returns an empty inventory.
func NewInventory() *Inventory {
	return &Inventory{
		sets:        map[key]*machineSet{},
		autoscalers: map[key]*autoscaler{},
		members:     map[key]map[string]*machine{},
		homes:       map[key]key{},
		orphans:     map[key]*machine{},
	}
}

func keyOf(object metav1.Object) key {
	return key{Namespace: cmp.Or(object.GetNamespace(), defaultNamespace), Name: object.GetName()}
}

func beside(k key, name string) key { return key{Namespace: k.Namespace, Name: name} }

func sortedKeys[V any](m map[key]V) []key {
	return slices.SortedFunc(maps.Keys(m), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// Put implements nodepools.Inventory.
func (inv *Inventory) Put(object runtime.Object) bool {
	if !inv.Delete(object) {
		return false
	}
	switch o := object.(type) {
	case *machinev1.MachineSet:
		inv.sets[keyOf(o)] = readMachineSet(o)
	case *machinev1.Machine:
		inv.addMachine(keyOf(o), readMachine(o))
	case *unstructured.Unstructured:
		if o.GetDeletionTimestamp() == nil {
			k, scaler := keyOf(o), readAutoscaler(o)
			inv.autoscalers[k] = scaler
			inv.touch(beside(k, scaler.target))
		}
	}
	return true
}

// Delete implements nodepools.Inventory.
func (inv *Inventory) Delete(object runtime.Object) bool {
	switch o := object.(type) {
	case *machinev1.MachineSet:
		delete(inv.sets, keyOf(o))
		inv.rehome = true
	case *machinev1.Machine:
		inv.leave(keyOf(o))
		delete(inv.orphans, keyOf(o))
	case *unstructured.Unstructured:
		if o.GroupVersionKind().GroupKind() != autoscalerKind {
			return false
		}
		if k := keyOf(o); inv.autoscalers[k] != nil {
			inv.touch(beside(k, inv.autoscalers[k].target))
			delete(inv.autoscalers, k)
		}
	default:
		return false
	}
	return true
}

// Pools implements nodepools.Inventory.
func (inv *Inventory) Pools() (pools []*nodepools.Declared, warnings []string) {
	keys := sortedKeys(inv.sets)
	if inv.rehome {
		inv.homeOrphans(keys)
	}
	claims, warnings := inv.claims()
	for _, k := range keys {
		set := inv.sets[k]
		if set.built == nil && set.warning == "" {
			set.build(inv.members[k], claims[k])
		}
		if set.built == nil {
			warnings = append(warnings, set.warning)
			continue
		}
		pools = append(pools, set.built)
	}
	return pools, warnings
}

// touch has the set built again.
func (inv *Inventory) touch(k key) {
	if set := inv.sets[k]; set != nil {
		set.built, set.warning = nil, ""
	}
}

func (inv *Inventory) addMachine(k key, m *machine) {
	switch {
	case m.owner == nil:
		inv.orphans[k], inv.rehome = m, true
	case m.owner.Kind == kind:
		inv.join(k, m, beside(k, m.owner.Name))
	}
}

func (inv *Inventory) join(k key, m *machine, set key) {
	if inv.members[set] == nil {
		inv.members[set] = map[string]*machine{}
	}
	inv.members[set][k.Name], inv.homes[k] = m, set
	inv.touch(set)
}

func (inv *Inventory) leave(k key) {
	set, ok := inv.homes[k]
	if !ok {
		return
	}
	delete(inv.homes, k)
	delete(inv.members[set], k.Name)
	if len(inv.members[set]) == 0 {
		delete(inv.members, set)
	}
	inv.touch(set)
}

func (inv *Inventory) homeOrphans(sets []key) {
	for k, m := range inv.orphans {
		i := slices.IndexFunc(sets, func(set key) bool {
			return set.Namespace == k.Namespace && inv.sets[set].selector.Matches(labels.Set(m.labels))
		})
		if i >= 0 && inv.homes[k] == sets[i] {
			continue
		}
		inv.leave(k)
		if i >= 0 {
			inv.join(k, m, sets[i])
		}
	}
	inv.rehome = false
}

// claims returns the MachineAutoscaler of each set that has one.
func (inv *Inventory) claims() (claims map[key]*autoscaler, warnings []string) {
	claims = make(map[key]*autoscaler, len(inv.autoscalers))
	for _, k := range sortedKeys(inv.autoscalers) {
		scaler := inv.autoscalers[k]
		var problem string
		switch target := beside(k, scaler.target); {
		case scaler.err != nil:
			problem = scaler.err.Error()
		case inv.sets[target] == nil:
			problem = fmt.Sprintf("there is no MachineSet %q in namespace %s", target.Name, target.Namespace)
		case claims[target] != nil:
			problem = fmt.Sprintf("another one targets MachineSet %s", target.Name)
		default:
			claims[target] = scaler
			continue
		}
		warnings = append(warnings, fmt.Sprintf("MachineAutoscaler %s is ignored: %s", k.Name, problem))
	}
	return claims, warnings
}
