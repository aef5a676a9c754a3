package pack

import (
	"slices"
)

var (
	// maxRows is the most items in one relaxation, whose pivots take their square.
	maxRows = 200
	// maxBatches is the most relaxations for one part. Past it, greedy does all.
	maxBatches    = 4
	diveBudget    = 3_000_000
	improveBudget = 1_500_000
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
}

func newSolver(m *model, quick bool) (*solver, []part) {
	quotes, parts := m.survey()
	return &solver{
		model: m, quotes: quotes, values: make([]float64, len(m.items)), stock: m.newStock(),
		sack: newKnapsack(m), load: make([]int64, m.dims), quick: quick,
	}, parts
}

func (s *solver) begin(p part) {
	s.active = p.kinds
	for _, d := range p.demand {
		s.values[d.Item] = s.quotes[d.Item].price
	}
}

func (s *solver) solve(p part) solution {
	s.begin(p)
	size := min(total(p.demand), 4*len(p.demand)+20)
	dive, improve := min(diveBudget, 100*size*size), min(improveBudget, 300*size+40*size*size)
	if s.quick {
		improve /= 16
	}
	demand := s.shuffled(p.demand)
	sol := s.construct(demand, dive)
	return s.improve(sol, improve)
}

// construct dives on batches of the demand, and places the rest greedily.
func (s *solver) construct(demand []Share, budget int) solution {
	batches := (len(demand) + maxRows - 1) / maxRows
	if batches > maxBatches || (s.quick || total(demand) < 8) && len(s.stock.limits) == 0 {
		return s.greedy(demand)
	}
	var dived solution
	for batch := range slices.Chunk(demand, (len(demand)+batches-1)/batches) {
		dived.add(s.dive(batch, budget/batches))
	}
	sol := s.greedy(dived.left)
	sol.fills = append(dived.fills, sol.fills...)
	return sol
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
