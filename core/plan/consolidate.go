package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

const (
	// maxGroup bounds how many nodes one replacement takes. Larger groups pack a
	// little better, but cost more while old and new nodes overlap.
	maxGroup = 6
	// The search ends after minMisses, and one more for each nodesPerMiss
	// candidates, have led to nothing.
	minMisses    = 12
	nodesPerMiss = 64
	// stepReplacements bounds those that a controller plans ahead, since a pod that
	// turns up waits for the step to end. The next are planned as these begin.
	stepReplacements = 8
)

// prospect is a node that consolidation may touch.
type prospect struct {
	*member
	// value is roughly what its pods would cost on the best pools for them, as a
	// share of what it costs.
	value float64
}

// consolidate works through the nodes from the worst value for money. It removes
// those whose pods fit on free room, and then replaces others, a few at a time,
// by a cheaper mix.
func (p *pass) consolidate(candidates []candidate) {
	if !p.cfg.Consolidation.Enabled || !p.cfg.Consolidation.Open(p.now) {
		return
	}
	rates := map[fit.Demand]float64{}
	prospects := p.prospects(candidates, rates)
	patience := minMisses + len(prospects)/nodesPerMiss
	misses := patience
	prospects = slices.DeleteFunc(prospects, func(next prospect) bool {
		if misses == 0 {
			return false
		}
		if p.tryRemoval(next.member, Underused).Reason != "" {
			misses--
		}
		return next.departure != nil
	})
	if !slices.ContainsFunc(p.pools, func(pl *pool) bool { return pl.offer.Room > 0 }) {
		return
	}
	for i, next := range prospects {
		if len(next.guests) > 0 {
			prospects[i].value = p.valueOf(next.member, rates)
		}
	}
	slices.SortStableFunc(prospects, worstValueFirst)
	misses = patience
	for before := len(p.departures); len(prospects) > 0 && misses > 0; {
		if p.live && len(p.departures)-before == stepReplacements {
			return
		}
		taken := p.tryReplacement(prospects[:min(len(prospects), maxGroup)])
		if taken == 0 {
			taken, misses = 1, misses-1
		}
		prospects = prospects[taken:]
	}
}

// growing reports whether a controller buys machines for pending pods, or waits
// for them. No departure may start yet, and one planned now would rest on a
// cluster that is about to change, so the costly search is left until then.
func (p *pass) growing() bool {
	delay := p.cfg.ScaleDown.DelayAfterAdd.Duration
	if !p.live || delay == 0 {
		return false
	}
	booting := func(o *order) bool { return o.alive() && o.member.state == Booting && !p.replaces(o) }
	return len(p.purchases) > 0 || !p.elapsed(p.memory.lasting.LastAdd, delay) && slices.ContainsFunc(p.orders, booting)
}

func (p *pass) prospects(candidates []candidate, rates map[fit.Demand]float64) []prospect {
	var prospects []prospect
	for _, c := range candidates {
		m := c.member
		if m.departure != nil || m.state != Ready || !m.pool.Options.Consolidate ||
			p.live && !p.elapsed(m.created(), p.cfg.Consolidation.MinNodeAge.Duration) {
			continue
		}
		if stay := cmp.Or(p.whyNotTogether([]*member{m}), p.singleReplicaOn(m)); stay.Reason != "" {
			m.stay = stay
			continue
		}
		prospects = append(prospects, prospect{m, p.valueOf(m, rates)})
	}
	slices.SortStableFunc(prospects, worstValueFirst)
	return prospects
}

func worstValueFirst(a, b prospect) int { return cmp.Compare(a.value, b.value) }

func (p *pass) singleReplicaOn(m *member) Stay {
	for _, group := range m.node.Groups {
		if class := group.Class; class.Daemon || class.Terminating || p.expendable(class) {
			continue
		}
		for i, pod := range group.Pods {
			if (i == 0 || pod.Workload != group.Pods[i-1].Workload) && p.evictor.single(pod) {
				return Stay{StaySingleReplica, pod.String() + " is its workload's only replica"}
			}
		}
	}
	return Stay{}
}

func (p *pass) valueOf(m *member, rates map[fit.Demand]float64) float64 {
	own := scoreOf(m) / expander.Size(m.node.Allocatable)
	worth := 0.0
	for _, request := range p.movers(m) {
		rate, known := rates[request.Demand]
		if !known {
			rate = p.expander.Rate(request.Demand, func(o *expander.Offer) bool { return !o.Pool.Price.Estimate })
			rates[request.Demand] = rate
		}
		worth += min(rate, own) * expander.Size(request.Demand.Class().Requests) * float64(len(request.Pods))
	}
	return worth / math.Max(scoreOf(m), 1e-9)
}

// scoreOf ranks a running node like a new one of its pool, at its own price.
func scoreOf(m *member) float64 {
	if m.price == m.pool.Price || m.pool.Price.Hourly == 0 {
		return m.pool.offer.Score
	}
	return m.pool.offer.Score * m.price.Hourly / m.pool.Price.Hourly
}

// tryReplacement plans the departure of as many of the first prospects as gains
// most, and returns how many that is.
func (p *pass) tryReplacement(prospects []prospect) int {
	best, bestGain := p.bestGroup(prospects)
	for _, rough := range []bool{false, true} {
		if best == nil {
			break
		}
		mark := p.expander.Mark()
		if outcome, gain := p.replace(best, rough); gain >= bestGain {
			d := &departure{members: best, reason: Underused}
			if len(outcome.Bought) > 0 {
				d.reason = Replaced
			}
			p.depart(d, outcome)
			return len(best)
		}
		p.expander.Rollback(mark)
	}
	return 0
}

// bestGroup tries the largest group first. That usually packs best, and then
// rules out most others by their value alone.
func (p *pass) bestGroup(prospects []prospect) (best []*member, bestGain float64) {
	var group []*member
	hopes := []float64{0} // for each size, roughly the most that it could gain
	for i, next := range prospects {
		if p.whyNotTogether(append(group, next.member)).Reason != "" {
			break
		}
		group = append(group, next.member)
		hopes = append(hopes, hopes[i]+next.price.Hourly*(1-next.value-p.cfg.Consolidation.MinSavings))
	}
	for size := len(group); size > 0; size-- {
		if best != nil && hopes[size] < bestGain {
			continue
		}
		mark := p.expander.Mark()
		_, gain := p.replace(group[:size], true)
		p.expander.Rollback(mark)
		if gain > 0 && gain >= bestGain {
			best, bestGain = group[:size], gain
		}
	}
	return best, bestGain
}

// replace moves the members' pods to new nodes in the simulation. The gain is
// what that saves beyond minSavings, so a node joins a group only if it adds its
// share.
//
// Free room is left out: the scheduler cannot be made to fill it as planned,
// while a pod that prefers it to its new node does no harm.
func (p *pass) replace(members []*member, rough bool) (outcome expander.Outcome, gain float64) {
	movers := p.vacate(members)
	outcome = p.expander.Place(movers, expander.Terms{
		Buy: p.replacesWith(members, movers), From: fit.Host(p.sim.Hosts()), Firm: true, Rough: rough,
	})
	var price, score, newPrice, newScore float64
	for _, m := range members {
		price, score = price+m.price.Hourly, score+scoreOf(m)
	}
	for _, purchase := range outcome.Bought {
		newPrice, newScore = newPrice+purchase.Offer.Pool.Price.Hourly, newScore+purchase.Offer.Score
	}
	if len(outcome.Left) > 0 || newPrice >= price || newScore >= score {
		return outcome, 0
	}
	const rounding = 1e-9 // a saving of exactly minSavings is enough
	return outcome, price - newPrice - p.cfg.Consolidation.MinSavings*price + rounding
}

// replacesWith returns the test for the offers that may replace these members.
func (p *pass) replacesWith(members []*member, movers []expander.Request) func(*expander.Offer) bool {
	spot, tier := true, math.MinInt
	for _, m := range members {
		if m.price.Estimate {
			return nil
		}
		spot, tier = spot && m.pool.Offer.Spot, max(tier, m.pool.Options.Priority)
	}
	var strays []*expander.Offer
	for _, request := range movers {
		if p.unsure(request.Demand) && isRunning(request.Pods[0]) {
			strays = append(strays, p.expander.Strays(request.Demand)...)
		}
	}
	return func(o *expander.Offer) bool {
		return !o.Pool.Price.Estimate && o.Pool.Options.Priority >= tier && !slices.Contains(strays, o) &&
			(!o.Pool.Offer.Spot || spot || p.cfg.Consolidation.AllowSpot)
	}
}

func isRunning(pod *cluster.Pod) bool { return pod.Node != "" }
