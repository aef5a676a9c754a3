// Package plan decides what to buy, remove and evict. It is pure: one snapshot,
// config and time give one plan, on any machine.
package plan

import (
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// Plan is what should happen to a cluster. Its JSON fields may be added to, but
// never renamed or removed. Money is USD per hour.
type Plan struct {
	ScaleUp       []Growth   `json:"scaleUp"`
	ScaleDown     []Removal  `json:"scaleDown"`
	Evictions     []Eviction `json:"evictions"`
	Unschedulable []Unplaced `json:"unschedulable"`
	HourlyCost    Cost       `json:"hourlyCost"`
	Warnings      []string   `json:"warnings"`

	// Deferred lists the pending pods for which nothing is bought, or not yet.
	Deferred []Unplaced `json:"deferred"`
	// OnFreeRoom counts the pending pods that fit on running or booting nodes.
	OnFreeRoom int `json:"onFreeRoom"`
	// LimitsReached lists the keys of resourceLimits that keep pods pending.
	LimitsReached []string `json:"limitsReached"`
	// Paused says why nothing is bought or removed, or is empty.
	Paused string       `json:"paused,omitempty"`
	Pools  []PoolStatus `json:"pools"`
	// Nodes lists the machines of managed pools.
	Nodes []NodeStatus `json:"nodes"`
	Input Input        `json:"input,omitzero"`
}

// Growth is the purchase of nodes in one pool.
type Growth struct {
	Pool         string    `json:"pool"`
	Arch         string    `json:"arch"`
	InstanceType string    `json:"instanceType"`
	From         int       `json:"from"`
	To           int       `json:"to"`
	HourlyCost   float64   `json:"hourlyCost"`
	Nodes        []NewNode `json:"nodes"`
}

// NewNode is a node to buy, and the pods that it is for.
type NewNode struct {
	Pods  Pods  `json:"pods"`
	Usage Usage `json:"usage"`
}

// Pods is written in JSON as a list of "namespace/name".
type Pods []*cluster.Pod

// Usage is the share of a node's allocatable resources that pods request,
// those of DaemonSets included.
type Usage struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
}

// Removal is a node that should go, and the pods that must leave it.
type Removal struct {
	Node       string        `json:"node"`
	Pool       string        `json:"pool"`
	Reason     RemovalReason `json:"reason"`
	Pods       Pods          `json:"pods"`
	HourlyCost float64       `json:"hourlyCost"`
}

// RemovalReason says why a node should go.
type RemovalReason string

// The reasons for a removal.
const (
	Empty     RemovalReason = "Empty"
	Underused RemovalReason = "Underused"
	Replaced  RemovalReason = "Replaced"
	Unready   RemovalReason = "Unready"
)

// Eviction is one outside a drain.
type Eviction struct {
	Pod    string `json:"pod"`
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

// TaintViolation is the reason for evicting a pod that does not tolerate its node.
const TaintViolation = "TaintViolation"

// Unplaced is a pod that the plan gives no place.
type Unplaced struct {
	Pod    *cluster.Pod `json:"pod"`
	Reason string       `json:"reason"`
}

// Cost covers the machines of managed pools.
type Cost struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// LowerBound cannot be undercut by any plan that places the same pods and
	// keeps the same nodes.
	LowerBound float64 `json:"lowerBound"`
}

// Ratio is the planned cost over its lower bound, and 1 where there is neither.
func (c Cost) Ratio() float64 {
	if c.LowerBound <= 0 {
		return 1
	}
	return c.After / c.LowerBound
}

// PoolStatus is how a managed pool stands before the plan.
type PoolStatus struct {
	Name         string  `json:"name"`
	Arch         string  `json:"arch"`
	InstanceType string  `json:"instanceType"`
	Zone         string  `json:"zone"`
	Spot         bool    `json:"spot"`
	Min          int     `json:"min"`
	Max          int     `json:"max"`
	Replicas     int     `json:"replicas"`
	Price        Price   `json:"price"`
	HourlyCost   float64 `json:"hourlyCost"`
	// Paused says why the pool is left alone, or is empty.
	Paused string `json:"paused,omitempty"`
	// BackoffUntil and BackoffReason are set while the pool is passed over.
	BackoffUntil  time.Time `json:"backoffUntil,omitzero"`
	BackoffReason string    `json:"backoffReason,omitempty"`

	Pool *nodepools.Pool `json:"-"`
}

// Price is that of one machine.
type Price struct {
	Hourly      float64        `json:"hourly"`
	Origin      pricing.Origin `json:"origin"`
	Approximate bool           `json:"approximate"`
	Estimate    bool           `json:"estimate"`
	// Discount is the negotiated share that has been taken off.
	Discount float64 `json:"discount,omitempty"`
	// Fetched is when the cloud last stated the price.
	Fetched time.Time `json:"fetched,omitzero"`
}

// NodeStatus is one machine of a managed pool.
type NodeStatus struct {
	// Name is the node's, else the machine's, else empty.
	Name       string  `json:"name"`
	Pool       string  `json:"pool"`
	State      State   `json:"state"`
	HourlyCost float64 `json:"hourlyCost"`
	Usage      Usage   `json:"usage"`
	// Stays is absent for a node that goes.
	Stays Stay `json:"stays,omitzero"`
}

// State is how far a machine has come.
type State string

// The states of a machine.
const (
	// Booting machines count as room, although no pod can run there yet.
	Booting  State = "Booting"
	Ready    State = "Ready"
	NotReady State = "NotReady"
	// Failed machines will bring no node.
	Failed   State = "Failed"
	Deleting State = "Deleting"
)

// Stay is why a node is not removed.
type Stay struct {
	Reason StayReason `json:"reason"`
	Detail string     `json:"detail,omitempty"`
}

// StayReason is a kind of Stay.
type StayReason string

// The reasons for which a node stays.
const (
	StayDisabled      StayReason = "ScaleDownDisabled"
	StayPaused        StayReason = "Paused"
	StayControlPlane  StayReason = "ControlPlane"
	StayMaintenance   StayReason = "Maintenance"
	StayStarting      StayReason = "Starting"
	StayAwaitsPods    StayReason = "AwaitsPods"
	StayRecent        StayReason = "RecentlyUnready"
	StayAtMinimum     StayReason = "AtMinimum"
	StayBusy          StayReason = "Busy"
	StayNoPlace       StayReason = "NoPlaceForPods"
	StayPodBlocks     StayReason = "PodCannotMove"
	StayBudget        StayReason = "DisruptionBudget"
	StayArchitecture  StayReason = "UnknownArchitecture"
	StayRecentlyMoved StayReason = "RecentlyMoved"
	StaySingleReplica StayReason = "SingleReplica"
)
