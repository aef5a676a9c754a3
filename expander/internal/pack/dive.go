package pack

import (
	"cmp"
	"slices"
)

const (
	// mostRounding is the most work that is kept back from the first solution of
	// the relaxation, for those that follow.
	mostRounding = 1_500_000
	// quoteWeight is how much of an item's quote stays in its value, so that no
	// item is worth nothing.
	quoteWeight = 0.1
	// Besides the first, at most one fill in so many is rounded up at a time.
	roundOneIn = 12
)

// dive turns the relaxation into whole bins. It opens the whole part of every
// fill in the optimum, or if those are few it rounds up the fills nearest to one
// bin, and solves again for the rest. The known fills start it off. What remains
// when the budget is spent is returned as left.
func (s *solver) dive(demand []Share, known []Fill, budget int) solution {
	var sol solution
	deadline := s.sack.work + budget
	r := s.newRelaxation(demand, known)
	r.restart()
	r.optimize(s.sack.work + max(budget/2, budget-mostRounding))
	r.publishPrices()
	for {
		opened := r.round()
		sol.fills = append(sol.fills, opened...)
		sol.left = appendShares(sol.left[:0], r.offers)
		if len(opened) == 0 || len(sol.left) == 0 || s.sack.work >= deadline {
			return sol
		}
		r.restart()
		r.optimize(s.sack.work + (deadline-s.sack.work)/6)
	}
}

// publishPrices makes the shadow prices the values that later steps fill by.
func (r *relaxation) publishPrices() {
	for row, o := range r.offers {
		r.values[o.item] = mul(1-quoteWeight, max(0, r.lp.duals[row])) + mul(quoteWeight, r.quotes[o.item].price)
	}
}

// round opens bins for the fills that the optimum uses most.
func (r *relaxation) round() []Fill {
	rows := r.mostUsed()
	var fills []Fill
	for _, row := range rows {
		n := int(r.lp.x[row] + 1e-6)
		if n == 0 && len(fills) > 0 && (len(fills) > len(rows)/roundOneIn || r.lp.x[row] < 0.5) {
			break
		}
		c := r.lp.basis[row]
		n = min(max(n, 1), r.stock.allows(c.kind))
		for _, p := range c.picks {
			n = min(n, r.offers[p.Item].count/p.Count)
		}
		if n > 0 {
			r.stock.take(c.kind, n)
			fills = append(fills, Fill{Bin: c.kind, Count: n, Holds: withdraw(nil, r.offers, c.picks, n)})
		}
	}
	return fills
}

// mostUsed lists the basis rows that hold a fill in use, the most used first.
func (r *relaxation) mostUsed() []int {
	var rows []int
	for row, c := range r.lp.basis {
		if c != nil && len(c.picks) > 0 && r.lp.x[row] > 1e-6 {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(r.lp.x[b], r.lp.x[a]) })
	return rows
}
