package pack

import (
	"cmp"
	"slices"
)

// scarceOrders gives two orders in which to serve demand when stock runs out:
// the items with the fewest kinds to turn to first, and the smallest first.
func (s *solver) scarceOrders(demand []Share) [][]Share {
	choosy, small := slices.Clone(demand), slices.Clone(demand)
	slices.SortStableFunc(choosy, func(a, b Share) int { return s.quotes[a.Item].options - s.quotes[b.Item].options })
	slices.SortFunc(small, func(a, b Share) int {
		return cmp.Or(cmp.Compare(s.quotes[a.Item].price, s.quotes[b.Item].price), a.Item-b.Item)
	})
	return [][]Share{choosy, small}
}

// greedyScarce is greedy with each bin charged for its share of the limits, so
// that a cap on their number, say, leads to large ones. It serves the problems
// that are too large for the relaxation, which prices the limits exactly.
func (s *solver) greedyScarce(demand []Share) solution {
	if len(s.stock.limits) == 0 {
		return s.greedy(demand)
	}
	charged := *s.model
	charged.kinds = slices.Clone(s.kinds)
	for k := range charged.kinds {
		kd := &charged.kinds[k]
		for l, left := range s.stock.limits {
			if left > 0 {
				kd.cost += mul(1000*s.penalty, kd.uses[l]/left)
			}
		}
	}
	t, _ := newSolver(&charged, s.quick)
	t.stock = s.stock
	t.begin(part{demand, s.active})
	return t.greedy(demand)
}
