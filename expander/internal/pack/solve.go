package pack

import (
	"cmp"
	"slices"
)

// Solve returns fills that place as many things as Bin.Max and the limits
// allow, at the least cost that it finds. Things with no place are left out.
// Fills are sorted by bin, and their contents by item.
func Solve(p Problem) []Fill {
	if len(p.Items) == 0 || len(p.Bins) == 0 {
		return nil
	}
	m := presolve(p)
	s, parts := newSolver(m, p.Quick)

	// Limits tie the parts together, but most do not bind.
	s.stock.limits = nil
	var sol solution
	for _, part := range parts {
		sol.add(s.solve(part))
	}
	limited := m.newStock()
	if limited.takeAll(sol.fills, 1); limited.overdrawn() {
		s.stock = m.newStock()
		sol = s.solve(joinParts(parts))
	}
	return m.postsolve(p, sol.fills)
}

// solver is the state that the methods share.
type solver struct {
	*model
	quotes []quote
	values []float64 // what placing one of each item is worth
	active []int     // the kinds of the part in hand
	stock  *stock
	sack   knapsack
	random random
	load   []int64
	quick  bool
	// The size of the whole problem.
	parts, things int
}

func newSolver(m *model, quick bool) (*solver, []part) {
	quotes, parts := m.survey()
	things := 0
	for _, p := range parts {
		things += total(p.demand)
	}
	return &solver{
		model: m, quotes: quotes, values: make([]float64, len(m.items)), stock: m.newStock(),
		sack: newKnapsack(m), load: make([]int64, m.dims), quick: quick, parts: len(parts), things: things,
	}, parts
}

func (s *solver) begin(p part) {
	s.active = p.kinds
	for _, d := range p.demand {
		s.values[d.Item] = s.quotes[d.Item].price
	}
}

// solve packs one part greedily, tries the relaxation where that can pay, and
// improves the best of them.
func (s *solver) solve(p part) solution {
	s.begin(p)
	demand := s.shuffled(p.demand)
	best := s.greedy(demand)
	scarce := len(best.left) > 0 || len(s.stock.limits) > 0
	if len(best.left) > 0 {
		best = s.ration(demand, best)
	}
	e := s.effortFor(demand, best, scarce)
	if heavy, light := s.heaviest(demand, e.rows); e.dive > 0 && len(heavy) > 0 {
		var won bool
		if best, won = s.better(best, func() solution { return s.diveThenGreedy(heavy, light, best.fills, e.dive) }); !won {
			s.begin(p)
		}
	}
	best = s.improve(best, e.improve)
	s.downsize(best.fills)
	return best
}

// better returns the better of sol and what try makes of the same stock.
func (s *solver) better(sol solution, try func() solution) (best solution, won bool) {
	s.stock.takeAll(sol.fills, -1)
	other := try()
	if s.cost(other) <= s.cost(sol) {
		return other, true
	}
	s.stock.takeAll(other.fills, -1)
	s.stock.takeAll(sol.fills, 1)
	return sol, false
}

func (s *solver) diveThenGreedy(heavy, light []Share, known []Fill, budget int) solution {
	dived := s.dive(heavy, known, budget)
	rest := s.greedy(s.shuffled(append(dived.left, light...)))
	return solution{append(dived.fills, rest.fills...), rest.left}
}

// heaviest splits off the items that make up most of the bill, at most so many.
// It gives none if those would leave over a fifth of it to the rest.
func (s *solver) heaviest(demand []Share, most int) (heavy, light []Share) {
	if len(demand) <= most {
		return demand, nil
	}
	weight := func(d Share) float64 { return times(d.Count, s.quotes[d.Item].price) }
	sorted := slices.Clone(demand)
	slices.SortFunc(sorted, func(a, b Share) int { return cmp.Or(cmp.Compare(weight(b), weight(a)), a.Item-b.Item) })
	balance := 0.0
	for at, d := range sorted {
		if at < most {
			balance += weight(d)
		} else {
			balance -= mul(4, weight(d))
		}
	}
	if balance < 0 {
		return nil, demand
	}
	return sorted[:most], sorted[most:]
}

// shuffled makes every stretch of the demand a fair sample of it.
func (s *solver) shuffled(demand []Share) []Share {
	demand = slices.Clone(demand)
	for i := range demand {
		j := s.random.below(i + 1)
		demand[i], demand[j] = demand[j], demand[i]
	}
	return demand
}

func joinParts(parts []part) part {
	var all part
	for _, p := range parts {
		all.demand = append(all.demand, p.demand...)
		all.kinds = append(all.kinds, p.kinds...)
	}
	slices.Sort(all.kinds)
	return all
}
