package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/nodepools"
)

// NodeAccount is what a plan does with one node, and why.
type NodeAccount struct {
	// Node is nil for a machine that has none yet.
	Node *cluster.Node
	// Status has only the name, and the pool if there is one, unless Managed is set.
	Status  NodeStatus
	Managed bool
	// Goes is empty for a node that stays. With names the nodes that are replaced
	// together with it, and ReplacedBy the pool of each node that is bought for them.
	Goes             RemovalReason
	With, ReplacedBy []string
	// Threshold is the utilization up to which the node counts as underused.
	Utilization, Threshold float64
	// Pods are those that a drain would evict.
	Pods []Tenant
	// Arriving are the pods that the plan puts on it.
	Arriving Pods
}

// Tenant is a pod on a node.
type Tenant struct {
	Pod *cluster.Pod
	// Blocks says why the pod may not be evicted, or is empty.
	Blocks string
	// To is nil unless the plan moves the pod.
	To *Place
}

// Place is where a plan puts a pod.
type Place struct {
	// Node is empty for one that does not exist yet, and Pool for one outside the
	// managed pools.
	Node, Pool string
	// Bought is set for a node that this plan buys.
	Bought bool
}

// PoolAccount is how a pool is understood, and what a plan does with it.
type PoolAccount struct {
	Declared *nodepools.Declared
	// Pool is nil if the size of its machines is unknown. For a pool that is not
	// managed, it is what it would be if it were.
	Pool    *nodepools.Pool
	Managed bool
	// Bar says why a managed pool may not grow beyond the plan, or is empty.
	Bar   string
	Score float64
	// Bought and Removed count nodes.
	Bought, Removed int
	Warnings        []string
}

// ExplainNode accounts for the node or machine of this name in the plan that
// Make returns. It returns nil if there is none.
func ExplainNode(snapshot *cluster.Snapshot, cfg config.Config, now time.Time, name string, options ...Option) *NodeAccount {
	p := decided(snapshot, cfg, now, options)
	i := slices.IndexFunc(p.members, func(m *member) bool { return m.machine != nil && (m.name() == name || m.machine.Name == name) })
	if i >= 0 {
		return p.accountForMember(p.members[i])
	}
	links := linksOf(snapshot)
	for _, d := range snapshot.Pools {
		for i, machine := range d.Machines {
			if node := links.nodeOf(&d.Machines[i]); machine.Name == name || node != nil && node.Name == name {
				return p.accountForOutsider(node, NodeStatus{Name: name, Pool: d.Name})
			}
		}
	}
	if node := snapshot.Node(name); node != nil {
		return p.accountForOutsider(node, NodeStatus{Name: name})
	}
	return nil
}

func (p *pass) accountForOutsider(node *cluster.Node, status NodeStatus) *NodeAccount {
	a := &NodeAccount{Node: node, Status: status}
	if node == nil {
		return a
	}
	if isControlPlane(node) {
		a.Status.Stays.Reason = StayControlPlane
	}
	for _, pod := range (&member{node: node}).evictees() {
		a.Pods = append(a.Pods, Tenant{Pod: pod})
	}
	host := p.hostOf(node)
	for _, placement := range p.placed {
		if placement.Host == host {
			a.Arriving = append(a.Arriving, placement.Pods...)
		}
	}
	return a
}

func (p *pass) accountForMember(m *member) *NodeAccount {
	a := &NodeAccount{Node: m.node, Managed: true, Status: NodeStatus{
		Name: m.name(), Pool: m.pool.Name, State: m.state, HourlyCost: m.price.Hourly, Usage: p.usageOf(m), Stays: m.stay,
	}}
	for _, guest := range m.guests {
		a.Arriving = append(a.Arriving, guest.Pods...)
	}
	if m.node == nil {
		return a
	}
	a.Utilization, a.Threshold = p.utilization(m)
	for _, pod := range m.evictees() {
		tenant := Tenant{Pod: pod}
		if !p.expendable(pod.Class) {
			tenant.Blocks = p.evictor.whyImmovable(pod)
		}
		if placement, moved := p.placementOf(pod); moved {
			tenant.To = p.placeOf(placement.Host)
		}
		a.Pods = append(a.Pods, tenant)
	}
	if d := m.departure; d != nil {
		a.Goes = d.reason
		for _, other := range d.members {
			if other != m {
				a.With = append(a.With, other.name())
			}
		}
		for _, bought := range d.bought {
			a.ReplacedBy = append(a.ReplacedBy, bought.pool.Name)
		}
	}
	return a
}

// ExplainPool accounts for one of the snapshot's pools in the plan that Make returns.
func ExplainPool(snapshot *cluster.Snapshot, cfg config.Config, now time.Time, declared *nodepools.Declared, options ...Option) *PoolAccount {
	p := decided(snapshot, cfg, now, options)
	a := &PoolAccount{Declared: declared, Managed: declared.Bounds.Max > 0 || p.allPools}
	all, warnings := p.resolveAll()
	for _, warning := range warnings {
		if own, found := strings.CutPrefix(warning, "pool "+declared.Name+": "); found {
			a.Warnings = append(a.Warnings, own)
		}
	}
	if i := slices.IndexFunc(all, func(r *nodepools.Pool) bool { return r.ID == declared.ID }); i >= 0 {
		a.Pool, a.Score = all[i], cfg.Expander.Score(all[i], cfg.Arch)
	}
	if i := slices.IndexFunc(p.pools, func(pl *pool) bool { return pl.ID == declared.ID }); i >= 0 {
		pl := p.pools[i]
		a.Pool, a.Bought = pl.Pool, pl.offer.Size-pl.Replicas
		if pl.offer.Room <= 0 {
			a.Bar = pl.offer.Bar
		}
		for _, m := range pl.members {
			if m.departure != nil {
				a.Removed++
			}
		}
	}
	return a
}

// resolveAll resolves the pools as if all were managed.
func (p *pass) resolveAll() ([]*nodepools.Pool, []string) {
	settings := p.poolSettings()
	settings.AllPools = true
	pools, _, warnings := nodepools.Resolve(p.snapshot.Pools, settings, p.catalog, p.seen())
	slices.SortStableFunc(pools, func(a, b *nodepools.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools, warnings
}
