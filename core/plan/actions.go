package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
)

// Actions are the writes that bring a cluster one step nearer to its plan. Each
// follows from the state of the cluster, so one that fails is simply asked for
// again by a later step.
type Actions struct {
	Resizes     []Resize
	Nominations []Nomination
	Marks       []Marking
	Evictions   []Evict
	Deletions   []Deletion
	// Removed lists the deletions of drained nodes that have now taken effect,
	// whether or not the reply to them came.
	Removed []Deletion
	// Keep lists machines whose unfinished removal is called off.
	Keep []MachineRef
	// Settle lists the pools on which a removal has left something to put back.
	Settle []nodepools.ID
	Events []Event

	// Planned counts the pods for which nodes that have now arrived were bought,
	// and Landed those of them that run there.
	Planned, Landed int
	// Again is how soon the next step is due, even if nothing changes.
	Again time.Duration
}

// Resize changes the size of a pool.
type Resize struct {
	Pool     *nodepools.Pool
	From, To int
	// For lists the pending pods that cause it.
	For []*cluster.Pod
}

// Nomination sets a pending pod's nominated node, or clears it if Node is empty.
type Nomination struct {
	Pod  *cluster.Pod
	Node string
}

// Marking gives a node exactly these marks.
type Marking struct {
	Node *corev1.Node
	Marks
}

// Evict is an eviction, for a RemovalReason or a TaintViolation.
type Evict struct {
	Pod    *cluster.Pod
	Grace  time.Duration
	Reason string
}

// MachineRef names a machine.
type MachineRef struct {
	Pool nodepools.ID
	Name string
}

// Deletion is the removal of a machine that was drained or brought no node.
type Deletion struct {
	MachineRef
	// Node and Reason are unset for a machine with no node.
	Node   *corev1.Node
	Reason RemovalReason
	// Staying lists the pods that go down with the node. Any other calls it off.
	Staying []*cluster.Pod
	// Last lists the DaemonSet pods to evict just before.
	Last []Evict
}

// Event is something that an administrator should hear of.
type Event struct {
	Object  corev1.ObjectReference
	Warning bool
	Reason  string
	Message string
}

// The reasons of events, which are the stock autoscaler's where it has one.
const (
	EventFailedToScaleUp = "FailedToScaleUpGroup"
	EventScaleUpTimedOut = "ScaleUpTimedOut"
	EventReplicasReset   = "ReplicasReset"
	EventNodeMisfit      = "NodeMisfit"
	EventScaleDown       = "ScaleDown"
	EventScaleDownFailed = "ScaleDownFailed"
)

func nodeRef(node *cluster.Node) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
}
