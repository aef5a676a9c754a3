package pack

import (
	"cmp"
	"math/bits"
	"slices"
)

// exactThings is the most things whose every partition is tried: 3^n steps.
const exactThings = 10

// exactBound is the least cost of placing just the dearest few things. It is
// the optimum of a tiny problem, where fractional bounds are at their weakest.
func (s *solver) exactBound(p part) float64 {
	if total(p.demand) > 4*exactThings || s.quick {
		return 0
	}
	var things []int
	for _, d := range p.demand {
		things = append(things, slices.Repeat([]int{d.Item}, d.Count)...)
	}
	slices.SortStableFunc(things, func(a, b int) int { return cmp.Compare(s.quotes[b].price, s.quotes[a].price) })
	things = things[:min(len(things), exactThings)]

	// least[set] starts as the price of one bin, and ends as that of the best split.
	least := make([]float64, 1<<len(things))
	var offers []offer
	var picks []Share
	for set := 1; set < len(least); set++ {
		least[set] = infinity
		offers = offersOf(offers[:0], things, set)
		var k int
		if k, picks = s.cheapestForAll(offers, picks[:0], infinity); k >= 0 {
			least[set] = s.kinds[k].price
		}
		rest := set & (set - 1)
		for some := rest; some > 0; some = (some - 1) & rest {
			least[set] = min(least[set], least[some]+least[set^some])
		}
	}
	return least[len(least)-1]
}

// offersOf appends the things whose bits are in set. Equal things are adjacent.
func offersOf(offers []offer, things []int, set int) []offer {
	for ; set > 0; set &= set - 1 {
		i := things[bits.TrailingZeros(uint(set))]
		if last := len(offers) - 1; last >= 0 && offers[last].item == i {
			offers[last].count++
		} else {
			offers = append(offers, offer{item: i, count: 1})
		}
	}
	return offers
}
