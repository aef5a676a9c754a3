package pack

import (
	"slices"
	"sort"
)

var (
	noise   = 0.2
	maxRuin = 3
	tries   = 2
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
	things       int
	cost, spread float64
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
	for _, at := range r.ruined {
		r.stock.take(r.fills[at].Bin, 1)
	}
	r.stock.takeAll(r.rebuilt, -1)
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
	for n := range 2 + r.random.below(maxRuin) {
		at := r.random.below(len(r.fills))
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

// recreate packs the offers into new bins, and gives up once that cannot gain.
func (r *repacker) recreate(before tally) (after tally) {
	r.rebuilt, r.arena = r.rebuilt[:0], r.arena[:0]
	for len(r.offers) > 0 && len(r.rebuilt) < len(r.ruined)+3 {
		afford := infinity
		if r.extra < 0 {
			afford = before.cost - after.cost + mul(r.penalty, 1e-10)
		}
		k := -1
		if len(r.rebuilt) > 0 || r.random.below(4) == 0 {
			k = r.lastBin(afford)
		}
		if k < 0 {
			k = r.nextBin(afford)
		}
		if k < 0 {
			break
		}
		r.stock.take(k, 1)
		start := len(r.arena)
		r.arena = withdraw(r.arena, r.offers, r.picks, 1)
		f := Fill{Bin: k, Count: 1, Holds: r.arena[start:]}
		r.rebuilt = append(r.rebuilt, f)
		after.add(f, r.kinds[k].cost, r.waste(f))
		r.offers = slices.DeleteFunc(r.offers, func(o offer) bool { return o.count == 0 })
	}
	return after
}

// lastBin is like nextBin, for the cheapest bin that takes all that is on offer.
func (r *repacker) lastBin(afford float64) int {
	r.picks = r.picks[:0]
	for at, o := range r.offers {
		it := &r.items[o.item]
		if o.count > it.perBin || len(it.conflicts) > 0 && slices.ContainsFunc(r.offers[:at], it.conflictsWith) {
			return -1
		}
		r.picks = append(r.picks, Share{at, o.count})
	}
	tooDear := sort.Search(len(r.kinds), func(k int) bool { return r.kinds[k].cost > afford })
	if k := r.cheapestFor(r.offers, r.picks, tooDear); k < tooDear {
		return k
	}
	return -1
}

func (it *item) conflictsWith(o offer) bool {
	_, found := slices.BinarySearch(it.conflicts, o.item)
	return found
}

// nextBin leaves the next bin's contents in picks and returns its kind, or -1.
func (r *repacker) nextBin(afford float64) int {
	best, bestYield := -1, 0.0
	for try := 0; try < tries || best < 0 && try < 3*tries; try++ {
		seed := r.random.below(len(r.offers))
		k := r.someKind(r.offers[seed].item, afford)
		if k < 0 || r.sack.fill(&r.kinds[k], r.offers, seed) == 0 {
			continue
		}
		start := len(r.arena)
		r.arena = r.sack.contents(r.arena)
		picks := r.arena[start:]
		k = r.cheapestFor(r.offers, picks, k)
		if yield := r.sack.value / r.kinds[k].cost; yield > bestYield {
			best, bestYield, r.picks = k, yield, append(r.picks[:0], picks...)
		}
		r.arena = r.arena[:start]
	}
	return best
}

// someKind draws a kind that is in stock, affordable and holds the item, or -1.
// Kinds that the solution already uses are the likeliest to be good.
func (r *repacker) someKind(i int, afford float64) int {
	it := &r.items[i]
	affordable := sort.Search(len(r.active), func(at int) bool { return r.kinds[r.active[at]].cost > afford })
	for try := 0; try < 8 && affordable > 0; try++ {
		r.sack.work += 5
		var k int
		switch r.random.below(4) {
		case 0:
			k = r.fills[r.ruined[r.random.below(len(r.ruined))]].Bin
		case 1:
			k = r.fills[r.random.below(len(r.fills))].Bin
		default:
			k = r.active[r.random.below(affordable)]
		}
		if kd := &r.kinds[k]; kd.cost <= afford && kd.holds(it) && r.stock.allows(k) > 0 {
			return k
		}
	}
	return -1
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
