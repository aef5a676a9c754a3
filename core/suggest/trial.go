package suggest

import (
	"math"
	"slices"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/expander"
)

// trial is the plan with some additions.
type trial struct {
	added []*candidate
	plan  *plan.Plan
	pools map[string]plan.PoolStatus
	// burden is the planned cost, and the worth of the pods that have no place.
	burden float64
	// guessed is the change in cost that rests on estimated prices.
	guessed float64
	// gambles counts the pods that are planned on an architecture that they are
	// neither known nor assumed to run on.
	gambles int
}

// worthOf is well above what a place for a pod costs, so that no addition wins by
// leaving pods out.
func worthOf(class *cluster.Class) float64 { return 4 * max(expander.Size(class.Requests), 0.01) }

func (s *search) judge(added []*candidate, p *plan.Plan) *trial {
	t := &trial{added: added, plan: p, pools: map[string]plan.PoolStatus{}, burden: p.HourlyCost.After}
	for _, pool := range p.Pools {
		t.pools[pool.Name] = pool
	}
	for _, u := range p.Unschedulable {
		t.burden += worthOf(u.Pod.Class)
	}
	for _, removal := range p.ScaleDown {
		if t.pools[removal.Pool].Price.Estimate {
			t.guessed -= removal.HourlyCost
		}
	}
	for _, g := range p.ScaleUp {
		pool := t.pools[g.Pool]
		if pool.Price.Estimate {
			t.guessed += g.HourlyCost
		}
		for _, node := range g.Nodes {
			for _, pod := range node.Pods {
				if pod.Node == "" && !s.archOf(pod.Class).Overlaps(pool.Pool.Template.Arch) {
					t.gambles++
				}
			}
		}
	}
	return t
}

// soundAfter reports whether the gain over an earlier trial can be promised.
func (t *trial) soundAfter(earlier *trial) bool {
	return math.Abs(t.guessed-earlier.guessed) < 1e-6 && t.gambles <= earlier.gambles &&
		len(t.plan.Unschedulable) <= len(earlier.plan.Unschedulable)
}

func (t *trial) nodesOf(c *candidate) (nodes int) {
	for _, g := range t.plan.ScaleUp {
		if slices.ContainsFunc(c.drafts, func(d *draft) bool { return d.set.Name == g.Pool }) {
			nodes += len(g.Nodes)
		}
	}
	return nodes
}
