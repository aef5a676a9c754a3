package pack

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

// cheapestFor returns the cheapest kind in stock that holds the picks, which
// kind k is known to do. It returns k if no earlier kind does.
func (s *solver) cheapestFor(offers []offer, picks []Share, k int) int {
	clear(s.load)
	first := 0
	for _, p := range picks {
		i := offers[p.Item].item
		first = max(first, s.quotes[i].first)
		for d, need := range s.items[i].need {
			high, low := bits.Mul64(uint64(p.Count), uint64(need))
			if high > 0 || low > uint64(math.MaxInt64-s.load[d]) {
				return k
			}
			s.load[d] += int64(low)
		}
	}
	s.sack.work += len(picks) + max(0, k-first)
	for other := first; other < k; other++ {
		kd := &s.kinds[other]
		if fits(s.load, kd.room) && s.stock.allows(other) > 0 &&
			!slices.ContainsFunc(picks, func(p Share) bool { return !kd.accepts.has(s.items[offers[p.Item].item].set) }) {
			return other
		}
	}
	return k
}

// cheapestForAll returns the cheapest kind in stock that holds all that is on
// offer, or -1 if none that is affordable does. It appends the offers to picks.
func (s *solver) cheapestForAll(offers []offer, picks []Share, afford float64) (int, []Share) {
	for at, o := range offers {
		it := &s.items[o.item]
		if o.count > it.perBin || len(it.conflicts) > 0 && slices.ContainsFunc(offers[:at], it.conflictsWith) {
			return -1, picks
		}
		picks = append(picks, Share{at, o.count})
	}
	tooDear := sort.Search(len(s.kinds), func(k int) bool { return s.kinds[k].cost > afford })
	if k := s.cheapestFor(offers, picks, tooDear); k < tooDear {
		return k, picks
	}
	return -1, picks
}

func (it *item) conflictsWith(o offer) bool {
	_, found := slices.BinarySearch(it.conflicts, o.item)
	return found
}

// downsize moves each fill to the cheapest kind that holds it, if that has the stock.
func (s *solver) downsize(fills []Fill) {
	var offers []offer
	var picks []Share
	for at := range fills {
		f := &fills[at]
		offers, picks = offers[:0], picks[:0]
		for n, h := range f.Holds {
			offers, picks = append(offers, offer{item: h.Item}), append(picks, Share{n, h.Count})
		}
		s.stock.take(f.Bin, -f.Count)
		if k := s.cheapestFor(offers, picks, f.Bin); s.stock.allows(k) >= f.Count {
			f.Bin = k
		}
		s.stock.take(f.Bin, f.Count)
	}
}
