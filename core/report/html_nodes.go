package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/archscaler/archscaler/core/plan"
)

// fleetRow is the nodes of one pool, fullest first.
type fleetRow struct {
	Pool, Arch string
	Nodes      []tile
}

type tile struct {
	Name string
	// Fate is a class of the style sheet, and Note the same in words.
	Fate, Note string
	// CPU and Memory are in percent.
	CPU, Memory int
}

// The fates of a node.
const (
	fateStays = "stays"
	fateGoes  = "goes"
	fateNew   = "new"
)

func newTile(name, fate, note string, usage plan.Usage) tile {
	return tile{name, fate, note, percent(usage.CPU, 1), percent(usage.Memory, 1)}
}

func fleetOf(p *plan.Plan) (fleet []fleetRow) {
	going, tiles := map[string]plan.RemovalReason{}, map[string][]tile{}
	for _, removal := range p.ScaleDown {
		going[removal.Node] = removal.Reason
	}
	for _, node := range p.Nodes {
		t := newTile(cmp.Or(node.Name, "A booting node"), fateStays, describeStay(node.Stays), node.Usage)
		if reason, goes := going[node.Name]; goes {
			t.Fate, t.Note = fateGoes, "Removed: "+string(reason)
		}
		if billed(node) {
			tiles[node.Pool] = append(tiles[node.Pool], t)
		}
	}
	for _, g := range p.ScaleUp {
		for _, node := range g.Nodes {
			tiles[g.Pool] = append(tiles[g.Pool], newTile("A new node", fateNew, "Bought for "+nameWorkloads(node.Pods), node.Usage))
		}
	}
	rank := func(t tile) int { return slices.Index([]string{fateStays, fateNew, fateGoes}, t.Fate) }
	for _, pool := range p.Pools {
		if nodes := tiles[pool.Name]; len(nodes) > 0 {
			slices.SortStableFunc(nodes, func(a, b tile) int {
				return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(max(b.CPU, b.Memory), max(a.CPU, a.Memory)))
			})
			fleet = append(fleet, fleetRow{pool.Name, pool.Arch, nodes})
		}
	}
	return fleet
}

// obstacle is the nodes that stay for one reason.
type obstacle struct {
	Title, Remedy string
	Nodes         int
	// Idle is the cost of the share of the nodes that no pod requests.
	Cost, Idle float64
	// Example is the node with the most of that.
	Example  string
	mostIdle float64
}

// obstaclesOf puts the most idle cost first.
func obstaclesOf(p *plan.Plan) (obstacles []obstacle) {
	at := map[plan.StayReason]int{}
	for _, node := range p.Nodes {
		reason := node.Stays.Reason
		if reason == "" {
			continue
		}
		if _, known := at[reason]; !known {
			m := meaningOf(reason)
			at[reason], obstacles = len(obstacles), append(obstacles, obstacle{Title: m.title, Remedy: m.remedy, mostIdle: -1})
		}
		o, idle := &obstacles[at[reason]], node.HourlyCost*max(0, 1-max(node.Usage.CPU, node.Usage.Memory))
		o.Nodes, o.Cost, o.Idle = o.Nodes+1, o.Cost+node.HourlyCost, o.Idle+idle
		if idle > o.mostIdle {
			o.mostIdle, o.Example = idle, cmp.Or(node.Name, "a replica of "+node.Pool)
			if node.Stays.Detail != "" {
				o.Example += ": " + node.Stays.Detail
			}
		}
	}
	slices.SortStableFunc(obstacles, func(a, b obstacle) int { return cmp.Compare(b.Idle, a.Idle) })
	return obstacles
}

// limitsOf says what keeps pools from growing.
func limitsOf(p *plan.Plan, f forecast) (limits []string) {
	for _, key := range p.LimitsReached {
		limits = append(limits, fmt.Sprintf("The limit resourceLimits.%s is reached.", key))
	}
	for _, pool := range p.Pools {
		switch {
		case pool.Paused != "":
			limits = append(limits, fmt.Sprintf("Pool %s %s.", pool.Name, pool.Paused))
		case pool.BackoffReason != "":
			limits = append(limits, fmt.Sprintf("Pool %s is backing off: %s.", pool.Name, pool.BackoffReason))
		case f.pools[pool.Name].nodesAfter >= pool.Max:
			limits = append(limits, fmt.Sprintf("Pool %s is at its maximum of %d.", pool.Name, pool.Max))
		}
	}
	return limits
}
