package pack

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
)

const (
	// fluidGroups is how many of the largest groups of items propose rates.
	fluidGroups = 3
	// fluidKinds is the most constraints that gonum's dense simplex is given.
	fluidKinds = 24
)

// fluidBound treats things as if they could be poured. Given a rate for each
// dimension, an item takes a share of a bin's room, and its price is the least
// that such a share of a bin costs. Any rates give a bound. The candidates are
// each dimension alone, which needs no solver, and the optimal rates for each
// of the largest groups of items that suit the same kinds.
func (s *solver) fluidBound(p part) float64 {
	bound := 0.0
	for d := range s.dims {
		rates := make([]float64, s.dims)
		rates[d] = 1
		bound = max(bound, s.pour(p, rates))
	}
	for _, g := range s.largestGroups(p) {
		if rates, ok := s.optimalRates(p, g); ok {
			bound = max(bound, s.pour(p, rates))
		}
	}
	return bound
}

// pour is the bound that these rates give.
func (s *solver) pour(p part, rates []float64) float64 {
	markups := make([]float64, len(s.kinds))
	for _, k := range p.kinds {
		markups[k] = s.kinds[k].price / max(worthAt(rates, s.kinds[k].room), 1e-300)
	}
	order := slices.Clone(p.kinds)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(markups[a], markups[b]) })
	sum := 0.0
	for _, d := range p.demand {
		it := &s.items[d.Item]
		at := slices.IndexFunc(order, func(k int) bool { return s.kinds[k].holds(it) })
		if worth := worthAt(rates, it.need); worth > 0 {
			sum += times(d.Count, mul(worth, markups[order[at]]))
		}
	}
	return sum
}

func worthAt(rates []float64, v []int64) float64 {
	sum := 0.0
	for d, rate := range rates {
		sum += mul(rate, float64(v[d]))
	}
	return sum
}

// group is the items that have one list of bins.
type group struct {
	set    int
	demand []float64
	worth  float64
}

func (s *solver) largestGroups(p part) []group {
	var groups []group
	index := map[int]int{}
	for _, d := range p.demand {
		it := &s.items[d.Item]
		at, ok := index[it.set]
		if !ok {
			at, index[it.set] = len(groups), len(groups)
			groups = append(groups, group{set: it.set, demand: make([]float64, s.dims)})
		}
		groups[at].worth += times(d.Count, s.quotes[d.Item].price)
		for dim, need := range it.need {
			groups[at].demand[dim] += times(d.Count, float64(need))
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.worth, a.worth) })
	return groups[:min(len(groups), fluidGroups)]
}

// optimalRates solves the dual of pouring one group into its kinds: the rates
// that make its demand worth most, while no bin's room is worth more than it
// costs. It adds the constraint of the most underpriced kind until that is one
// it already has, so the program stays tiny however many kinds there are.
func (s *solver) optimalRates(p part, g group) (rates []float64, ok bool) {
	var dims []int
	for d, demand := range g.demand {
		if demand > 0 {
			dims = append(dims, d)
		}
	}
	if len(dims) < 2 {
		return nil, false
	}
	var rows []*kind
	rates = make([]float64, s.dims)
	for _, d := range dims {
		rates[d] = g.worth / g.demand[d]
	}
	for range fluidKinds {
		k := s.mostUnderpriced(p, g.set, rates)
		if k == nil || slices.Contains(rows, k) {
			break
		}
		rows = append(rows, k)
		if rates, ok = solveRates(rows, dims, g); !ok {
			break
		}
	}
	return rates, ok
}

func (s *solver) mostUnderpriced(p part, set int, rates []float64) (worst *kind) {
	most := 0.0
	for _, k := range p.kinds {
		kd := &s.kinds[k]
		if ratio := worthAt(rates, kd.room) / kd.cost; kd.accepts.has(set) && ratio > most {
			worst, most = kd, ratio
		}
	}
	return worst
}

// solveRates hands the program to gonum, which may fail or panic on a
// degenerate one. Its variables are each dimension's part of the group's worth.
func solveRates(kinds []*kind, dims []int, g group) (rates []float64, ok bool) {
	defer func() {
		if recover() != nil {
			rates, ok = nil, false
		}
	}()
	n, rows := len(dims), len(kinds)+1
	a, b, c := mat.NewDense(rows, n+rows, nil), make([]float64, rows), make([]float64, n+rows)
	slacks := make([]int, rows)
	for j, d := range dims {
		c[j] = -1
		for row, k := range kinds {
			a.Set(row, j, mul(float64(k.room[d])/g.demand[d], g.worth/k.cost))
		}
		a.Set(rows-1, j, 0.1) // keeps the program bounded when no kind has this dimension
	}
	for row := range rows {
		a.Set(row, n+row, 1)
		b[row], slacks[row] = 1, n+row
	}
	_, x, err := lp.Simplex(c, a, b, 1e-9, slacks)
	if err != nil {
		return nil, false
	}
	rates = make([]float64, len(g.demand))
	for j, d := range dims {
		if x[j] > 1e-12 && x[j] < infinity {
			rates[d] = mul(x[j], g.worth) / g.demand[d]
		}
	}
	return rates, true
}
