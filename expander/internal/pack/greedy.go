package pack

import "slices"

const (
	// window is how many items the greedy method chooses among at a time, which
	// keeps its time linear in their number.
	window       = 48
	windowThings = 128
	// kindsTried is how many of the most promising kinds it fills for each bin.
	kindsTried = 3
)

// greedy places demand one fill at a time: it fills a bin of each promising
// kind, keeps the one with most value for its cost, and repeats that fill while
// counts allow. Items enter its window in the order given.
func (s *solver) greedy(demand []Share) solution {
	var sol solution
	g := contest{solver: s, yields: make([]float64, len(s.kinds)), tried: make([]int, len(s.kinds))}
	for {
		demand = g.refill(demand)
		if len(g.offers) == 0 {
			return sol
		}
		if !g.choose() {
			sol.left = appendShares(sol.left, g.offers)
			g.offers = g.offers[:0]
			continue
		}
		k := s.cheapestFor(g.offers, g.picks, g.kind)
		n := s.stock.allows(k)
		for _, p := range g.picks {
			n = min(n, g.offers[p.Item].count/p.Count)
		}
		s.stock.take(k, n)
		sol.fills = append(sol.fills, Fill{Bin: k, Count: n, Holds: withdraw(nil, g.offers, g.picks, n)})
		g.offers = slices.DeleteFunc(g.offers, func(o offer) bool { return o.count == 0 })
	}
}

// contest finds the best next fill without trying every kind every time.
type contest struct {
	*solver
	offers []offer
	yields []float64 // for each kind, value for cost when last tried
	tried  []int     // and in which round that was
	round  int
	// The best fill of this round.
	kind  int
	picks []Share
}

// refill moves demand into the window and returns the rest. The window widens
// while it holds too few things for a choice of ways to fill a large bin.
func (g *contest) refill(demand []Share) []Share {
	things := 0
	for _, o := range g.offers {
		things += o.count
	}
	for len(demand) > 0 && (len(g.offers) < window || things < windowThings) {
		d := demand[0]
		g.offers = append(g.offers, offer{d.Item, d.Count, g.values[d.Item]})
		things, demand = things+d.Count, demand[1:]
	}
	return demand
}

func (g *contest) choose() bool {
	g.round++
	g.kind = -1
	if g.round > 1 {
		for range kindsTried {
			g.try(g.mostPromising(), noSeed)
		}
		// These two give a kind that once did badly its chance again.
		seed := g.random.below(len(g.offers))
		g.try(g.quotes[g.offers[seed].item].kind, seed)
		g.try(g.active[g.round%len(g.active)], noSeed)
	}
	if g.kind < 0 {
		for _, k := range g.active {
			g.try(k, noSeed)
		}
	}
	return g.kind >= 0
}

func (g *contest) mostPromising() int {
	best := -1
	for _, k := range g.active {
		if g.tried[k] != g.round && (best < 0 || g.yields[k] > g.yields[best]) {
			best = k
		}
	}
	return best
}

func (g *contest) try(k, seed int) {
	if k < 0 || g.tried[k] == g.round {
		return
	}
	g.tried[k], g.yields[k] = g.round, 0
	if g.stock.allows(k) == 0 {
		return
	}
	kd, beat := &g.kinds[k], 0.0
	if g.kind >= 0 {
		beat = mul(g.yields[g.kind], kd.cost)
	}
	if seed == noSeed {
		g.yields[k] = g.sack.fillWell(kd, g.offers, beat, 0) / kd.cost
	} else {
		g.yields[k] = g.sack.fill(kd, g.offers, seed) / kd.cost
	}
	if g.sack.value > beat {
		g.kind, g.picks = k, g.sack.contents(g.picks[:0])
	}
}

// withdraw takes the picks out of offers n times, and appends them to dst as items.
func withdraw(dst []Share, offers []offer, picks []Share, n int) []Share {
	dst = slices.Grow(dst, len(picks))
	for _, p := range picks {
		offers[p.Item].count -= n * p.Count
		dst = append(dst, Share{offers[p.Item].item, p.Count})
	}
	return dst
}

func appendShares(dst []Share, offers []offer) []Share {
	for _, o := range offers {
		if o.count > 0 {
			dst = append(dst, Share{o.item, o.count})
		}
	}
	return dst
}
