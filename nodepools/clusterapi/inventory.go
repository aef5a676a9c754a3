// Package clusterapi adapts Cluster API's MachineDeployments, MachineSets and
// MachinePools to pools, in v1beta2 and v1beta1.
package clusterapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// Group is Cluster API's own API group.
const Group = "cluster.x-k8s.io"

const (
	prefix = Group + "/"

	deploymentKind = "MachineDeployment"
	setKind        = "MachineSet"
	poolKind       = "MachinePool"
)

// nameLabels name an object's pool where a file leaves out its owners.
var nameLabels = map[string]string{
	deploymentKind: prefix + "deployment-name",
	setKind:        prefix + "set-name",
	poolKind:       prefix + "pool-name",
}

type key struct{ kind, namespace, name string }

func keyOf(u *unstructured.Unstructured) key { return key{u.GetKind(), u.GetNamespace(), u.GetName()} }

func (k key) beside(ref reference) key { return key{ref.Kind, k.namespace, ref.Name} }

func (k key) String() string { return k.kind + " " + k.namespace + "/" + k.name }

func (k key) id() nodepools.ID {
	id := k.kind + "/" + k.namespace + "/" + k.name
	if k.kind == setKind {
		id = scaling.ClusterAPIPrefix + id
	}
	return nodepools.ID(id)
}

// Inventory implements nodepools.Inventory for unstructured objects of Cluster
// API and its providers. It reads each object once.
type Inventory struct {
	clusterName    string
	scalables      map[key]*scalable
	machines       map[key]*machine
	clusters       map[key]*cluster
	infrastructure map[key]*infrastructure
}

var _ nodepools.Inventory = (*Inventory)(nil)

// NewInventory returns an empty inventory of one cluster's pools. The name may
// be empty as long as all pools belong to the same cluster.
func NewInventory(clusterName string) *Inventory {
	return &Inventory{
		clusterName:    clusterName,
		scalables:      map[key]*scalable{},
		machines:       map[key]*machine{},
		clusters:       map[key]*cluster{},
		infrastructure: map[key]*infrastructure{},
	}
}

func ours(object runtime.Object) (*unstructured.Unstructured, bool) {
	u, ok := object.(*unstructured.Unstructured)
	return u, ok && strings.HasSuffix("."+u.GroupVersionKind().Group, "."+Group)
}

// Put implements nodepools.Inventory.
func (inv *Inventory) Put(object runtime.Object) bool {
	u, ok := ours(object)
	if !ok {
		return false
	}
	// A Machine or a Cluster with one odd field still counts for its others.
	switch k := keyOf(u); k.kind {
	case deploymentKind, setKind, poolKind:
		s, err := decode[scalable](u)
		s.err, inv.scalables[k] = err, s
	case "Machine":
		inv.machines[k], _ = decode[machine](u)
	case "Cluster":
		inv.clusters[k], _ = decode[cluster](u)
	default:
		infra, err := decode[infrastructure](u)
		infra.err, inv.infrastructure[k] = err, infra
	}
	return true
}

// Delete implements nodepools.Inventory.
func (inv *Inventory) Delete(object runtime.Object) bool {
	u, ok := ours(object)
	if ok {
		k := keyOf(u)
		delete(inv.scalables, k)
		delete(inv.machines, k)
		delete(inv.clusters, k)
		delete(inv.infrastructure, k)
	}
	return ok
}

// Pools implements nodepools.Inventory.
func (inv *Inventory) Pools() (pools []*nodepools.Declared, warnings []string) {
	families, clusterNames := inv.families(), sets.New[string]()
	for _, k := range slices.SortedFunc(maps.Keys(families), func(a, b key) int { return cmp.Compare(a.id(), b.id()) }) {
		f := families[k]
		if clusterNames.Insert(f.Spec.ClusterName); inv.clusterName != "" && inv.clusterName != f.Spec.ClusterName {
			continue
		}
		pool, err := inv.declare(f)
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("%s is left out: %v", k, err))
			continue
		}
		pools = append(pools, pool)
	}
	switch names := sets.List(clusterNames); {
	case inv.clusterName == "" && len(names) > 1:
		// Another cluster's pool would grow for pods that it can never hold.
		return nil, []string{fmt.Sprintf("Cluster API's pools are left out, as they belong to the clusters %q: choose one with --cluster-name", names)}
	case inv.clusterName != "" && !clusterNames.Has(inv.clusterName):
		return nil, []string{fmt.Sprintf("no Cluster API pool belongs to cluster %q; the pools' clusters are %q", inv.clusterName, names)}
	}
	return pools, append(warnings, inv.stranded(families)...)
}

// stranded warns of held machines whose pool went while no controller was running.
func (inv *Inventory) stranded(families map[key]*family) (warnings []string) {
	for k, m := range inv.machines {
		if pool, _ := inv.homeOf(k, m); m.held() && families[pool] == nil {
			warnings = append(warnings, fmt.Sprintf("%s has no pool: take the finalizer %s off it", k, holdFinalizer))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// families returns each pool with what it owns.
func (inv *Inventory) families() map[key]*family {
	families := map[key]*family{}
	for k, s := range inv.scalables {
		if _, owned := ownerOf(k, s, deploymentKind); k.kind != setKind || !owned {
			families[k] = &family{key: k, scalable: s}
		}
	}
	for k, s := range inv.scalables {
		if owner, owned := ownerOf(k, s, deploymentKind); k.kind == setKind && owned && families[owner] != nil {
			families[owner].sets = append(families[owner].sets, s)
		}
	}
	for k, m := range inv.machines {
		pool, set := inv.homeOf(k, m)
		if f := families[pool]; f != nil {
			f.members = append(f.members, member{m, set})
		}
	}
	for _, f := range families {
		slices.SortFunc(f.members, func(a, b member) int { return cmp.Compare(a.Name, b.Name) })
	}
	return families
}

// homeOf returns a machine's pool, and its set if that is known.
func (inv *Inventory) homeOf(k key, m *machine) (pool key, set *scalable) {
	if pool, owned := ownerOf(k, m, poolKind); owned {
		return pool, nil
	}
	setKey, _ := ownerOf(k, m, setKind)
	if set = inv.scalables[setKey]; set == nil {
		return k.beside(reference{deploymentKind, m.Labels[nameLabels[deploymentKind]]}), nil
	}
	if pool, owned := ownerOf(setKey, set, deploymentKind); owned {
		return pool, set
	}
	return setKey, set
}

// ownerOf finds an object's owner of one kind.
func ownerOf(k key, object metav1.Object, kind string) (key, bool) {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == kind {
			return k.beside(reference{kind, owner.Name}), true
		}
	}
	name := object.GetLabels()[nameLabels[kind]]
	return k.beside(reference{kind, name}), name != "" && metav1.GetControllerOfNoCopy(object) == nil
}
