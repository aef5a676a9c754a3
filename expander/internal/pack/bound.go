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

// safely shrinks a sum by more than rounding can have added to it.
const safely = 1 - 1e-9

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
