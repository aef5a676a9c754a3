package pack

import "slices"

const (
	// noise is the most that a move adds to an item's value, as a part of it.
	noise = 0.3
	// mostRuined is the most bins that a move empties.
	mostRuined = 4
)

// repacker is a ruin-and-recreate local search. It empties a few bins, one of
// them wasteful, and packs their contents again at slightly shaken values. It
// keeps the result if that places more, or costs less, or costs the same and
// gathers the waste into fewer bins, from where a later move can drop it.
type repacker struct {
	*solver
	solution
	wastes []float64 // for each fill, its cost less the value in it
	// One move.
	ruined  []int
	offers  []offer
	extra   int // the index in left of what the move also tries to place, or -1
	rebuilt []Fill
	arena   []Share
	picks   []Share
}

// improve searches until the budget is spent.
func (s *solver) improve(sol solution, budget int) solution {
	r := repacker{solver: s, solution: sol}
	for _, f := range r.fills {
		r.wastes = append(r.wastes, r.waste(f))
	}
	for deadline := s.sack.work + budget; len(r.fills) > 0 && s.sack.work < deadline; {
		r.move()
	}
	// Moves may have freed stock for what is still left out.
	slices.SortFunc(r.left, compareShares)
	rest := s.greedy(sumByItem(r.left))
	return solution{append(r.fills, rest.fills...), rest.left}
}

func (r *repacker) waste(f Fill) float64 {
	waste := r.kinds[f.Bin].cost
	for _, h := range f.Holds {
		waste -= times(h.Count, r.values[h.Item])
	}
	return waste
}

// tally sums up one side of a move.
type tally struct {
	things int
	cost   float64
	spread float64 // the sum of squared wastes, which grows as waste gathers
}

func (t *tally) add(f Fill, cost, waste float64) {
	t.things += total(f.Holds)
	t.cost += cost
	t.spread += mul(waste, waste)
}

func (r *repacker) move() {
	before := r.ruin()
	after := r.recreate(before)
	saving, tolerance := before.cost-after.cost, mul(r.penalty, 1e-14)
	r.trade(-1)
	switch {
	case after.things < before.things:
	case after.things > before.things || saving > tolerance:
		r.commit(r.repeats())
	case saving >= -tolerance && after.spread > before.spread:
		r.commit(1)
	}
}

// ruin chooses the bins to empty, and offers their contents.
func (r *repacker) ruin() (before tally) {
	r.ruined, r.offers, r.extra = r.ruined[:0], r.offers[:0], -1
	for n := range 2 + r.random.below(mostRuined-1) {
		at := r.random.below(len(r.fills))
		// The first bin, and less so the second, is the most wasteful of several.
		for rivals := 6 >> (2 * n); rivals > 0; rivals-- {
			if other := r.random.below(len(r.fills)); r.wastes[other] > r.wastes[at] {
				at = other
			}
		}
		f := r.fills[at]
		if occurrences(r.ruined, at) == f.Count {
			continue
		}
		r.ruined = append(r.ruined, at)
		r.stock.take(f.Bin, -1)
		before.add(f, r.kinds[f.Bin].cost, r.wastes[at])
		for _, h := range f.Holds {
			r.offer(h)
		}
	}
	if len(r.left) > 0 && r.random.below(4) > 0 {
		r.extra = r.random.below(len(r.left))
		r.offer(r.left[r.extra])
	}
	r.sack.work += 60
	return before
}

func (r *repacker) offer(h Share) {
	r.sack.work += 4 + len(r.offers)/4
	for at := range r.offers {
		if r.offers[at].item == h.Item {
			r.offers[at].count += h.Count
			return
		}
	}
	r.offers = append(r.offers, offer{h.Item, h.Count, mul(r.values[h.Item], 1+mul(noise, r.random.unit()))})
}

// repeats is how many times the fills' counts allow the same move.
func (r *repacker) repeats() int {
	if r.extra >= 0 {
		return 1
	}
	n := r.fills[r.ruined[0]].Count
	for _, at := range r.ruined {
		n = min(n, r.fills[at].Count/occurrences(r.ruined, at))
	}
	return n
}

// commit makes the move n times, or once if the stock does not allow n.
func (r *repacker) commit(n int) {
	if r.trade(n); n > 1 && r.stock.overdrawn() {
		r.trade(1 - n)
		n = 1
	}
	for _, at := range r.ruined {
		r.fills[at].Count -= n
	}
	for _, f := range r.rebuilt {
		r.fills = append(r.fills, Fill{Bin: f.Bin, Count: n, Holds: slices.Clone(f.Holds)})
		r.wastes = append(r.wastes, r.waste(f))
	}
	slices.Sort(r.ruined)
	for _, at := range slices.Backward(slices.Compact(r.ruined)) {
		if r.fills[at].Count == 0 {
			r.fills, r.wastes = removeAt(r.fills, at), removeAt(r.wastes, at)
		}
	}
	if r.extra >= 0 {
		r.left = appendShares(removeAt(r.left, r.extra), r.offers)
	}
}

// trade books the move n times in the stock.
func (r *repacker) trade(n int) {
	for _, at := range r.ruined {
		r.stock.take(r.fills[at].Bin, -n)
	}
	r.stock.takeAll(r.rebuilt, n)
}

func sumByItem(sorted []Share) []Share {
	var sums []Share
	for _, s := range sorted {
		if last := len(sums) - 1; last >= 0 && sums[last].Item == s.Item {
			sums[last].Count += s.Count
		} else {
			sums = append(sums, s)
		}
	}
	return sums
}

func removeAt[T any](s []T, at int) []T {
	s[at] = s[len(s)-1]
	return s[:len(s)-1]
}

func occurrences(s []int, v int) int {
	n := 0
	for _, x := range s {
		if x == v {
			n++
		}
	}
	return n
}
