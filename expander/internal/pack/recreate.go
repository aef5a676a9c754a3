package pack

import (
	"slices"
	"sort"
)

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
			k, r.picks = r.cheapestForAll(r.offers, r.picks[:0], afford)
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

// nextBin leaves the next bin's contents in picks and returns its kind, or -1.
func (r *repacker) nextBin(afford float64) int {
	best, bestYield := -1, 0.0
	tries := 1 + r.random.below(2)
	for try := 0; try < tries || best < 0 && try < 5; try++ {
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
