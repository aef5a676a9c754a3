// Package cluster holds what the planner knows of a cluster: its nodes, its
// pools, and its pods grouped into classes that schedule alike.
package cluster

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/archscaler/archscaler/nodepools"
)

// Snapshot is a cluster at one moment. It shares memory with later snapshots,
// so nothing in it may be changed. Its order never depends on the order in
// which the objects arrived.
type Snapshot struct {
	// Complete is set for a whole cluster. An object that an incomplete
	// snapshot lacks may exist all the same.
	Complete bool

	Nodes []*Node // by name
	// Pending holds the pods with no node, but for those of DaemonSets.
	Pending []Group
	// Classes holds the class of every pod and of every daemon.
	Classes []*Class
	Daemons []Daemon
	Pools   []*nodepools.Declared
	Budgets []*Budget

	// Replicas has the wanted size of each known controller.
	Replicas        map[Owner]int
	NamespaceLabels map[string]labels.Set
	// ConfigMaps are those of the controller's namespace, by name.
	ConfigMaps map[string]*corev1.ConfigMap

	// StockLeaseExpiry is when the stock autoscaler's lease runs out.
	StockLeaseExpiry time.Time
	// Upgrading is set while the cluster moves to another version.
	Upgrading bool
	// Updating selects the nodes of each MachineConfigPool that is rolling out.
	Updating []labels.Selector

	Warnings []string
}

// Group is some pods of one class, by name.
type Group struct {
	Class *Class
	Pods  []*Pod
}

// Daemon is a DaemonSet, with the class of the pod that it would run.
type Daemon struct {
	Owner Owner
	Class *Class
}

// Node returns the node of this name, or nil.
func (s *Snapshot) Node(name string) *Node {
	i, found := slices.BinarySearchFunc(s.Nodes, name, compareNodeName)
	if !found {
		return nil
	}
	return s.Nodes[i]
}

// Groups yields every group of pods, bound or pending.
func (s *Snapshot) Groups() iter.Seq[Group] {
	return func(yield func(Group) bool) {
		for _, node := range s.Nodes {
			for _, group := range node.Groups {
				if !yield(group) {
					return
				}
			}
		}
		for _, group := range s.Pending {
			if !yield(group) {
				return
			}
		}
	}
}

// Pods yields the pods of the groups.
func Pods(groups []Group) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for _, group := range groups {
			for _, pod := range group.Pods {
				if !yield(pod) {
					return
				}
			}
		}
	}
}
