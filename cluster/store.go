package cluster

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/nodepools"
)

// Store takes API objects one at a time and gives out snapshots. It rebuilds
// only what changed in between, and is safe for concurrent use. It keeps parts
// of the objects, so the caller must not change them afterwards.
type Store struct {
	mu          sync.Mutex
	inventories []nodepools.Inventory
	pods        podStore
	facts       facts

	nodeObjects  map[string]*corev1.Node
	attachLimits map[string]map[string]int64
	// changedNodes need to be made anew from their objects.
	changedNodes map[string]struct{}
	changedPools bool
	poolWarnings []string

	// last is the latest snapshot, and stale says that it is out of date.
	last  *Snapshot
	stale bool
}

// NewStore returns an empty store whose pools come from the inventories.
func NewStore(inventories ...nodepools.Inventory) *Store {
	return &Store{
		inventories:  inventories,
		pods:         newPodStore(),
		nodeObjects:  map[string]*corev1.Node{},
		attachLimits: map[string]map[string]int64{},
		changedNodes: map[string]struct{}{},
		changedPools: true,
		last:         &Snapshot{},
		stale:        true,
	}
}

// MarkComplete declares that the store is given a whole cluster.
func (s *Store) MarkComplete() {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.last
	next.Complete = true
	s.last = &next
}

// Put adds or replaces an object. It passes over kinds that planning does not use.
func (s *Store) Put(object runtime.Object) { s.apply(object, true) }

// Delete forgets an object, of which it needs only the type, namespace and name.
func (s *Store) Delete(object runtime.Object) { s.apply(object, false) }

func (s *Store) apply(object runtime.Object, present bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := true
	switch o := object.(type) {
	case *corev1.Pod:
		changed = s.pods.apply(o, present)
	case *corev1.Node:
		set(s.nodeObjects, o.Name, stripNode(o), present)
		s.changedNodes[o.Name] = struct{}{}
	case *storagev1.CSINode:
		set(s.attachLimits, o.Name, attachLimitsOf(o), present)
		s.changedNodes[o.Name] = struct{}{}
	case *corev1.PersistentVolumeClaim:
		set(s.pods.storage.claims, types.NamespacedName{Namespace: o.Namespace, Name: o.Name}, o, present)
		s.pods.changedStorage = true
	case *corev1.PersistentVolume:
		set(s.pods.storage.volumes, o.Name, o, present)
		s.pods.changedStorage = true
	case *storagev1.StorageClass:
		set(s.pods.storage.classes, o.Name, o, present)
		s.pods.changedStorage = true
	default:
		changed = s.facts.apply(object, present) || s.applyToPools(object, present)
	}
	s.stale = s.stale || changed
}

func (s *Store) applyToPools(object runtime.Object, present bool) (changed bool) {
	for _, inventory := range s.inventories {
		if present && inventory.Put(object) || !present && inventory.Delete(object) {
			changed, s.changedPools = true, true
		}
	}
	return changed
}

func set[K comparable, V any](m map[K]V, key K, value V, present bool) {
	if present {
		m[key] = value
	} else {
		delete(m, key)
	}
}

func attachLimitsOf(node *storagev1.CSINode) map[string]int64 {
	limits := map[string]int64{}
	for _, driver := range node.Spec.Drivers {
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			limits[driver.Name] = int64(*driver.Allocatable.Count)
		}
	}
	return limits
}

// Snapshot returns the cluster as it stands. It is the very same value as long
// as nothing that planning reads has changed.
func (s *Store) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stale {
		return s.last
	}
	next := *s.last
	s.facts.publish(&next)
	s.pods.classify(next.Budgets, next.Daemons)
	next.Pending = s.pods.pendingGroups()
	next.Nodes = s.refreshNodes(next.Nodes)
	next.Classes = slices.Clip(s.pods.sortedClasses())
	for _, daemon := range next.Daemons {
		next.Classes = append(next.Classes, daemon.Class)
	}
	if s.changedPools {
		next.Pools, s.poolWarnings = s.readPools()
	}
	next.Warnings = append(slices.Clip(s.poolWarnings), s.pods.images.warnings()...)
	s.last, s.stale, s.changedPools = &next, false, false
	return s.last
}

func (s *Store) readPools() (pools []*nodepools.Declared, warnings []string) {
	for _, inventory := range s.inventories {
		more, moreWarnings := inventory.Pools()
		pools, warnings = append(pools, more...), append(warnings, moreWarnings...)
	}
	return nodepools.Merge(pools), warnings
}

func (s *Store) refreshNodes(old []*Node) []*Node {
	nodes := make([]*Node, 0, len(s.nodeObjects))
	for _, node := range old {
		if _, changed := s.changedNodes[node.Name]; changed {
			continue
		}
		if groups, changed := s.pods.groupsOn(node.Name); changed {
			node = node.Holding(groups)
		}
		nodes = append(nodes, node)
	}
	for name := range s.changedNodes {
		if object := s.nodeObjects[name]; object != nil {
			groups, _ := s.pods.groupsOn(name)
			nodes = append(nodes, NewNode(object, s.attachLimits[name]).Holding(groups))
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return compareNodeName(a, b.Name) })
	clear(s.changedNodes)
	return nodes
}
