package pack

import (
	"math"
	"slices"
)

// LowerBound returns a cost below which no solution places all items. Items
// that fit no bin on sale do not count. It ignores the limits, and Max unless
// that is zero.
//
// Give each item a price such that no bin can hold more worth than it costs:
// then all bins together cost at least the worth of all items. For each part,
// the bound is the best of several such price lists, each of which is checked,
// whatever proposed it. Tiny parts are solved exactly.
func LowerBound(p Problem) float64 {
	if len(p.Items) == 0 || len(p.Bins) == 0 {
		return 0
	}
	p.Limits, p.Bins = nil, slices.Clone(p.Bins)
	for b := range p.Bins {
		if p.Bins[b].Max > 0 {
			p.Bins[b].Max = math.MaxInt
		}
	}
	s, parts := newSolver(presolve(p), p.Quick)
	sum := 0.0
	for _, part := range parts {
		s.begin(part)
		bound := max(s.loneBound(part), s.exactBound(part), mul(safely, s.fluidBound(part)))
		sum += max(bound, mul(safely, s.shadowBound(part, bound)))
	}
	return sum
}

const (
	// boundRows is the most items that the relaxation takes when bins hold few things.
	boundRows = 256
	// safely shrinks a sum by more than rounding can have added to it.
	safely = 1 - 1e-9
)

// loneBound is the most that any one item would cost if there were no other.
func (s *solver) loneBound(p part) float64 {
	bound := 0.0
	for _, d := range p.demand {
		it, first := &s.items[d.Item], &s.kinds[s.quotes[d.Item].first]
		bound = max(bound, first.price)
		if d.Count == 1 {
			continue
		}
		each, most := infinity, 0
		for _, k := range p.kinds {
			if n := s.kinds[k].copies(it); n > 0 {
				each, most = min(each, s.kinds[k].price/float64(n)), max(most, n)
			}
		}
		bound = max(bound, times(d.Count, each), times((d.Count+most-1)/most, first.price))
	}
	return bound
}

// shadowBound prices items at the duals of the relaxation, which know that
// things cannot be split, and scales these down until branch and bound proves
// that no bin holds more worth than it costs. It gives up below the bound to beat.
func (s *solver) shadowBound(p part, beat float64) float64 {
	if len(p.demand) > boundRows || s.quick {
		return 0
	}
	// The fills of a first solution are the relaxation's first columns.
	first := s.greedy(p.demand)
	s.stock.takeAll(first.fills, -1)
	e := effortFor(p.demand, first, false, false)
	if len(p.demand) > e.rows && !e.sparse || s.cost(first) < mul(beat, 1+1e-6) {
		return 0
	}
	budget := max(e.dive/2, 5000)
	r := s.newRelaxation(p.demand, first.fills)
	r.restart()
	r.optimize(s.sack.work + budget)
	worth := 0.0
	for row := range r.offers {
		o := &r.offers[row]
		o.value = max(0, r.lp.duals[row])
		worth += times(o.count, o.value)
	}
	scale := 1.0
	for _, k := range p.kinds {
		if worth <= mul(beat, scale) || s.kinds[k].price == 0 {
			return 0
		}
		scale = s.sack.mostYield(&s.kinds[k], r.offers, scale, budget/2)
	}
	return worth / scale
}

// mostYield returns a ratio of value to price, no less than the one given, that
// no fill of kind k exceeds. The more it allows, the less there is to search.
func (s *knapsack) mostYield(k *kind, offers []offer, yield float64, steps int) float64 {
	s.reset(k, offers)
	rates := s.relax()
	s.complete()
	ceiling := s.ceiling(rates) / k.price
	for margin := 0.004; yield < ceiling; margin = mul(margin, 2) {
		complete := s.branchAndBound(rates, mul(yield, k.price), steps/4)
		if yield = max(yield, mul(s.value, 1+1e-8)/k.price); complete {
			return yield
		}
		if yield = mul(yield, 1+margin); yield > ceiling {
			return ceiling
		}
	}
	return yield
}
