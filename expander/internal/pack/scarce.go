package pack

import (
	"cmp"
	"slices"
)

// ration looks for better than sol, in which stock ran out, with greedy passes
// that hand it out with more care. They serve the problems that are too large
// for the relaxation, which prices the stock exactly.
func (s *solver) ration(demand []Share, sol solution) solution {
	try := func(order []Share, charge float64) {
		sol, _ = s.better(sol, func() solution { return s.greedyCharged(order, charge) })
	}
	// Items with the fewest kinds to turn to go first, and only the limits count.
	choosy := slices.Clone(demand)
	slices.SortStableFunc(choosy, func(a, b Share) int { return s.quotes[a.Item].options - s.quotes[b.Item].options })
	overriding := mul(1000, s.penalty)
	try(choosy, overriding)

	if len(sol.left) > 0 {
		// There is no place for all, so the smallest go first.
		small := slices.Clone(demand)
		slices.SortFunc(small, func(a, b Share) int {
			return cmp.Or(cmp.Compare(s.quotes[a.Item].price, s.quotes[b.Item].price), a.Item-b.Item)
		})
		try(small, overriding)
	} else if len(s.stock.limits) > 0 {
		// A lighter charge may place all too, in cheaper bins.
		bill := s.cost(sol)
		try(demand, bill/4)
		try(demand, bill/20)
	}
	return sol
}

// greedyCharged is greedy with a charge for using up a limit, of which each bin
// pays its share. A cap on the number of bins, say, then leads to large ones.
func (s *solver) greedyCharged(demand []Share, charge float64) solution {
	if len(s.stock.limits) == 0 {
		return s.greedy(demand)
	}
	charged := *s.model
	charged.kinds = slices.Clone(s.kinds)
	for k := range charged.kinds {
		kd := &charged.kinds[k]
		for l, left := range s.stock.limits {
			if left > 0 {
				kd.cost += mul(charge, kd.uses[l]/left)
			}
		}
	}
	t, _ := newSolver(&charged, s.quick)
	t.stock = s.stock
	t.begin(part{demand, s.active})
	return t.greedy(demand)
}
