package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
)

// PodAccount is what a plan does with one pod, and what each pool has to do with that.
type PodAccount struct {
	Pod *cluster.Pod
	// Arch is what the pod is planned on, and empty if that is any.
	Arch arch.Set
	// To is nil unless the plan gives the pod a new place. Neighbours counts the
	// other pods that it puts there.
	To         *Place
	Neighbours int
	// Unplaced says why a pending pod gets no place.
	Unplaced string
	// Leaves says why a running pod must leave its node: a RemovalReason, or
	// TaintViolation. Otherwise Stays is that of its node, if that is managed.
	Leaves string
	Stays  Stay
	// Pools has the nearest rivals first.
	Pools []Rival
}

// Rival is how one pool stands to a pod.
type Rival struct {
	Pool *nodepools.Pool
	// Score is that of one node. Lower is better.
	Score    float64
	Standing Standing
	Why      string

	// distance orders the rivals of one standing.
	distance float64
}

// Standing is how near a pool came to being chosen.
type Standing uint8

// The standings, nearest first.
const (
	Chosen Standing = iota
	// Suitable pools could hold a pod for which no node is bought.
	Suitable
	Outranked
	// Barred pools could hold the pod, but may not grow.
	Barred
	RuledOut
)

func (s Standing) String() string {
	return [...]string{"chosen", "suits it", "outranked", "cannot grow", "ruled out"}[s]
}

// ExplainPod accounts for one of the snapshot's pods in the plan that Make returns.
func ExplainPod(snapshot *cluster.Snapshot, cfg config.Config, now time.Time, pod *cluster.Pod, options ...Option) *PodAccount {
	p := decided(snapshot, cfg, now, options)
	a := &PodAccount{Pod: pod}
	for _, u := range slices.Concat(p.plan.Unschedulable, p.plan.Deferred) {
		if u.Pod == pod {
			a.Unplaced = u.Reason
		}
	}
	if m := p.byNode[pod.Node]; m != nil && m.departure != nil {
		a.Leaves = string(m.departure.reason)
	} else if slices.ContainsFunc(p.violations, func(v violation) bool { return v.pod == pod }) {
		a.Leaves = TaintViolation
	} else if m != nil {
		a.Stays = m.stay
	}
	c := contest{pass: p, demand: p.expander.Demand(pod.Class)}
	if placement, placed := p.placementOf(pod); placed {
		a.To, c.demand = p.placeOf(placement.Host), placement.Demand
		if a.To.Bought {
			c.winner = p.byHost[placement.Host]
			c.load = mergeRequests(p.vacate([]*member{{node: &cluster.Node{}, host: c.winner.host, guests: c.winner.guests}}))
			a.Neighbours = podsIn(c.load) - 1
		} else {
			p.sim.Take(c.demand, placement.Host, 1)
		}
	} else if node := snapshot.Node(pod.Node); node != nil && !pod.Class.Daemon {
		c.demand = p.expander.DemandToMove(pod.Class, p.hostOf(node))
		p.sim.Take(c.demand, p.hostOf(node), 1)
	}
	a.Arch, a.Pools = c.demand.Arch, c.rivals()
	return a
}

// placementOf returns the last place that the pass gave a pod.
func (p *pass) placementOf(pod *cluster.Pod) (expander.Placement, bool) {
	for _, placement := range slices.Backward(p.placed) {
		if placement.Demand.Class() == pod.Class && slices.Contains(placement.Pods, pod) {
			return placement, true
		}
	}
	return expander.Placement{}, false
}

func (p *pass) placeOf(h fit.Host) *Place {
	if m := p.byHost[h]; m != nil {
		return &Place{Node: m.name(), Pool: m.pool.Name, Bought: int(h) >= p.existing}
	}
	return &Place{Node: p.sim.Node(h).Name}
}

func podsIn(requests []expander.Request) (pods int) {
	for _, request := range requests {
		pods += len(request.Pods)
	}
	return pods
}

// contest asks each pool in turn to stand in for the node that was bought for a
// pod. Nodes are chosen for all their pods together, so that is the only fair
// comparison: a pool that is cheaper for one pod may be dearer for the lot.
type contest struct {
	*pass
	demand fit.Demand
	// winner is nil if no node is bought for the pod. Its pods are the load.
	winner *member
	load   []expander.Request
	market *expander.Expander
}

func (c *contest) rivals() []Rival {
	c.market = expander.New(c.sim, c.marketWithoutWinner(), c.cfg.Expander, c.cfg.Arch)
	var rivals []Rival
	for _, ruling := range c.market.Rulings(c.demand) {
		r := Rival{Pool: ruling.Offer.Pool, Score: ruling.Offer.Score, Standing: Suitable, distance: ruling.Offer.Score}
		switch {
		case c.winner != nil && r.Pool == c.winner.pool.Pool:
			r.Standing = Chosen
		case ruling.Verdict != fit.Fits:
			r.Standing, r.Why, r.distance = RuledOut, c.explain(c.demand, ruling), -float64(ruling.Verdict)
		case ruling.Bar != "":
			r.Standing, r.Why = Barred, ruling.Bar
		case c.winner != nil:
			r.Standing = Outranked
			r.Why, r.distance = c.standIn(ruling.Offer)
		}
		rivals = append(rivals, r)
	}
	slices.SortStableFunc(rivals, func(a, b Rival) int {
		return cmp.Or(cmp.Compare(a.Standing, b.Standing), cmp.Compare(a.distance, b.distance))
	})
	return rivals
}

// explain words a ruling for a row that already names the pool.
func (c *contest) explain(d fit.Demand, ruling expander.Ruling) string {
	offer, pool := *ruling.Offer, *ruling.Offer.Pool
	pool.Declared = &nodepools.Declared{Name: "this pool"}
	offer.Pool, ruling.Offer = &pool, &offer
	return c.market.Explain(d, ruling)
}

// marketWithoutWinner has every pool, as the plan's other purchases leave it.
func (c *contest) marketWithoutWinner() expander.Market {
	market := expander.Market{Limits: c.cfg.ResourceLimits, Totals: c.totals}
	market.Totals.GPUs = maps.Clone(c.totals.GPUs)
	for _, m := range c.byHost[c.existing:] {
		if m != c.winner {
			market.Totals.Count(m.pool.template.Labels, capacityOf(m.pool.template), 1)
			market.Totals.HourlyCost += m.price.Hourly
		}
	}
	for _, pl := range c.pools {
		market.Stock = append(market.Stock, pl.offer.Stock)
	}
	all, _ := c.resolveAll()
	for _, r := range all {
		if !slices.ContainsFunc(c.pools, func(pl *pool) bool { return pl.ID == r.ID }) {
			market.Stock = append(market.Stock, expander.Stock{Pool: r, Node: templateNode(r.Template), Bar: "is not managed"})
		}
	}
	return market
}

// standIn says what the load would come to on one pool's nodes, and its score there.
func (c *contest) standIn(offer *expander.Offer) (why string, score float64) {
	won := c.winner.pool
	if tier := offer.Pool.Options.Priority; tier < won.Options.Priority {
		return fmt.Sprintf("its priority of %d is below %d", tier, won.Options.Priority), math.MaxFloat64
	}
	defer c.market.Rollback(c.market.Mark())
	outcome := c.market.Place(c.load, expander.Terms{
		Buy: func(o *expander.Offer) bool { return o == offer }, From: fit.Host(c.sim.Hosts()), Firm: true,
	})
	if len(outcome.Left) > 0 {
		left := outcome.Left[0]
		ruling := c.market.Rulings(left.Demand)[slices.Index(c.market.Offers(), offer)]
		return fmt.Sprintf("cannot take all the node's pods, such as %s: %s", left.Pods[0], c.explain(left.Demand, ruling)), math.MaxFloat64
	}
	nodes := float64(len(outcome.Bought))
	score = nodes * offer.Score
	why = fmt.Sprintf("the node's pods would take %.0f of its nodes: %.4f USD/h, score %.4f", nodes, nodes*offer.Pool.Price.Hourly, score)
	switch gap := rounded(score - won.offer.Score); {
	case gap > 0:
		why += fmt.Sprintf(" (+%.1f%%)", 100*gap/won.offer.Score)
	case gap == 0:
		why += ", a tie"
	case offer.Pool.Price.Estimate && !slices.Contains(c.purchases, c.winner):
		why += ", but no replacement rests on an estimated price"
	case offer.Pool.Offer.Spot && !c.cfg.Consolidation.AllowSpot && !slices.Contains(c.purchases, c.winner):
		why += ", but consolidation.allowSpot is off"
	default:
		why += ", which is better; the search for a mix missed it"
	}
	return why, score
}
