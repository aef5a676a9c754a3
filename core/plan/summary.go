package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// summarize writes the decisions into the plan.
func (p *pass) summarize() {
	plan := &p.plan
	p.listGrowth()
	p.listRemovals()
	for _, v := range p.violations {
		plan.Evictions = append(plan.Evictions, Eviction{v.pod.String(), v.pod.Node, TaintViolation})
	}
	p.listPools()
	p.addUpCosts()

	plan.Unschedulable, plan.Deferred = sortedByPod(plan.Unschedulable), sortedByPod(plan.Deferred)
	slices.SortFunc(plan.Evictions, func(a, b Eviction) int { return cmp.Compare(a.Pod, b.Pod) })
}

// sortedByPod first orders the runs of one class. Each is sorted already and
// they seldom overlap, which leaves the last sort next to nothing to do.
func sortedByPod(list []Unplaced) []Unplaced {
	byPod := func(a, b Unplaced) int { return cluster.ComparePods(a.Pod, b.Pod) }
	var runs [][]Unplaced
	for start, end := 0, 1; start < len(list); end++ {
		if end == len(list) || list[end].Pod.Class != list[start].Pod.Class {
			runs, start = append(runs, list[start:end]), end
		}
	}
	if len(runs) > 1 {
		slices.SortFunc(runs, func(a, b []Unplaced) int { return byPod(a[0], b[0]) })
		list = slices.Concat(runs...)
	}
	slices.SortFunc(list, byPod)
	return list
}

func emptyPlan() Plan {
	return Plan{
		ScaleUp: []Growth{}, ScaleDown: []Removal{}, Evictions: []Eviction{}, Unschedulable: []Unplaced{},
		Warnings: []string{}, LimitsReached: []string{}, Deferred: []Unplaced{}, Pools: []PoolStatus{}, Nodes: []NodeStatus{},
	}
}

// rounded drops what floating point adds to a sum of prices.
func rounded(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }

func (p *pass) listGrowth() {
	bought := map[*pool][]NewNode{}
	for _, m := range p.byHost[p.existing:] {
		var pods Pods
		for _, guest := range m.guests {
			pods = append(pods, guest.Pods...)
		}
		slices.SortFunc(pods, cluster.ComparePods)
		bought[m.pool] = append(bought[m.pool], NewNode{pods, p.usageOf(m)})
	}
	for _, pl := range p.pools {
		if nodes := bought[pl]; nodes != nil {
			p.plan.ScaleUp = append(p.plan.ScaleUp, Growth{
				Pool: pl.Name, Arch: pl.Template.Arch.String(), InstanceType: pl.Offer.InstanceType,
				From: pl.Replicas, To: pl.Replicas + len(nodes),
				HourlyCost: rounded(pl.Price.Hourly * float64(len(nodes))), Nodes: nodes,
			})
		}
	}
}

// usageOf gives how full the plan leaves a node that stays, and how full one
// that goes is now.
func (p *pass) usageOf(m *member) Usage {
	if m.host == noHost {
		return Usage{}
	}
	all, free := p.sim.Node(m.host).Allocatable, p.sim.Free(m.host)
	if m.departure != nil {
		free = p.sim.MoldOf(m.host).Room()
	}
	used := func(free, all int64) float64 { return math.Round(1000*share(all-free, all)) / 1000 }
	return Usage{CPU: used(free[fit.CPU], all.MilliCPU), Memory: used(free[fit.Memory], all.Memory)}
}

func (p *pass) listRemovals() {
	for _, d := range p.departures {
		for _, m := range d.members {
			pods := m.evictees()
			slices.SortFunc(pods, cluster.ComparePods)
			p.plan.ScaleDown = append(p.plan.ScaleDown, Removal{m.node.Name, m.pool.Name, d.reason, pods, m.price.Hourly})
		}
	}
	slices.SortFunc(p.plan.ScaleDown, func(a, b Removal) int { return cmp.Compare(a.Node, b.Node) })
}

func (p *pass) listPools() {
	p.plan.Nodes = slices.Grow(p.plan.Nodes, len(p.members))
	for _, pl := range p.pools {
		status := PoolStatus{
			Name: pl.Name, Arch: pl.Template.Arch.String(), InstanceType: pl.Offer.InstanceType, Zone: pl.Offer.Zone, Spot: pl.Offer.Spot,
			Min: pl.Bounds.Min, Max: pl.Bounds.Max, Replicas: pl.Replicas, Paused: pl.frozen, Pool: pl.Pool,
			Price: Price(pl.Price),
		}
		if p.now.Before(pl.history.Until) {
			status.BackoffUntil, status.BackoffReason = pl.history.Until, pl.history.Reason
		}
		for _, m := range pl.members {
			node := NodeStatus{Name: m.name(), Pool: pl.Name, State: m.state, Usage: p.usageOf(m), Stays: m.stay}
			if m.billed() {
				node.HourlyCost = m.price.Hourly
			}
			status.HourlyCost, p.plan.Nodes = rounded(status.HourlyCost+node.HourlyCost), append(p.plan.Nodes, node)
		}
		p.plan.Pools = append(p.plan.Pools, status)
	}
}

func (p *pass) addUpCosts() {
	kept, bought := p.totals.HourlyCost, 0.0
	for _, removal := range p.plan.ScaleDown {
		kept -= removal.HourlyCost
	}
	for _, growth := range p.plan.ScaleUp {
		bought += growth.HourlyCost
	}
	bound := 0.0
	if bought > 0 {
		bound = p.boundPurchases()
	}
	p.plan.HourlyCost = Cost{Before: rounded(p.totals.HourlyCost), After: rounded(kept + bought), LowerBound: rounded(kept + bound)}
}

// boundPurchases returns the least that must be bought to place the same pods
// on the nodes that stay.
func (p *pass) boundPurchases() float64 {
	var requests []expander.Request
	for _, placement := range p.placed {
		// Pods on a node that goes were placed again.
		if m := p.byHost[placement.Host]; m == nil || m.departure == nil {
			requests = append(requests, placement.Request)
		}
	}
	p.expander.Rollback(p.untouched)
	var spare []fit.Host
	for h, m := range p.byHost[:p.existing] {
		if !p.sim.Closed(fit.Host(h)) && (m == nil || m.departure == nil) {
			spare = append(spare, fit.Host(h))
		}
	}
	for _, v := range p.violations {
		p.sim.Take(v.demand, v.from.host, 1)
	}
	defer p.expander.Rollback(p.untouched)
	return p.expander.LowerBound(mergeRequests(requests), spare)
}
