package report

import (
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// forecast is the managed pools before and after a plan.
type forecast struct {
	pools map[string]change
	// bought counts nodes, and moved pods.
	bought, moved int
	// cpu and memory cover the nodes that there will be, each at its pool's size.
	cpu, memory load
}

// change is in nodes and in USD per hour.
type change struct {
	nodesBefore, nodesAfter int
	before, after           float64
}

func (c change) plus(d change) change {
	return change{c.nodesBefore + d.nodesBefore, c.nodesAfter + d.nodesAfter, c.before + d.before, c.after + d.after}
}

type load struct{ requested, all float64 }

func (l *load) add(share float64, all int64) {
	l.requested, l.all = l.requested+share*float64(all), l.all+float64(all)
}

func (l load) share() float64 { return l.requested / max(l.all, 1) }

func billed(node plan.NodeStatus) bool {
	return node.State != plan.Failed && node.State != plan.Deleting
}

func forecastOf(p *plan.Plan) forecast {
	f := forecast{pools: map[string]change{}, moved: len(p.Evictions)}
	sizes, going := map[string]cluster.Resources{}, map[string]bool{}
	for _, pool := range p.Pools {
		sizes[pool.Name] = cluster.ResourcesOf(pool.Pool.Template.Allocatable)
	}
	keep := func(pool string, hourly float64, usage plan.Usage) {
		f.pools[pool] = f.pools[pool].plus(change{nodesAfter: 1, after: hourly})
		f.cpu.add(usage.CPU, sizes[pool].MilliCPU)
		f.memory.add(usage.Memory, sizes[pool].Memory)
	}
	for _, removal := range p.ScaleDown {
		going[removal.Node], f.moved = true, f.moved+len(removal.Pods)
	}
	for _, node := range p.Nodes {
		if !billed(node) {
			continue
		}
		f.pools[node.Pool] = f.pools[node.Pool].plus(change{nodesBefore: 1, before: node.HourlyCost})
		if !going[node.Name] {
			keep(node.Pool, node.HourlyCost, node.Usage)
		}
	}
	for _, g := range p.ScaleUp {
		f.bought += len(g.Nodes)
		for _, node := range g.Nodes {
			keep(g.Pool, g.HourlyCost/float64(len(g.Nodes)), node.Usage)
		}
	}
	return f
}
