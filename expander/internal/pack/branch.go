package pack

import (
	"cmp"
	"slices"
)

// search is a depth-first branch and bound for the knapsack. At the rates of
// the fractional optimum, a bin can gain at most the worth of its free room
// plus the surplus of each item that is worth more than the room it takes.
type search struct {
	*knapsack
	rates lead
	order []branch // greatest surplus first
	best  float64
	steps int // that are still allowed
}

type branch struct {
	lead
	at      int32
	surplus float64 // of one
	ahead   float64 // all positive surplus from here on
	best    int     // how many the best fill takes
}

// branchAndBound looks for a fill worth more than beat, in at most so many
// steps, and reports whether it ruled out every better one. The knapsack keeps
// the best that it has seen.
func (s *knapsack) branchAndBound(rates lead, beat float64, steps int) (complete bool) {
	b := search{knapsack: s, rates: rates, order: s.branches[:0], best: max(beat, mul(s.value, 1+1e-9)), steps: steps}
	gap := s.ceiling(rates) - b.best
	if gap <= 0 {
		return true
	}
	for at := range s.choices {
		c := &s.choices[at]
		if surplus := c.value - rates.dot(c.lead); c.taken > 0 || surplus > -gap {
			b.order = append(b.order, branch{lead: c.lead, at: int32(at), surplus: surplus, best: c.taken})
		}
	}
	s.empty()
	slices.SortFunc(b.order, func(x, y branch) int { return cmp.Or(cmp.Compare(y.surplus, x.surplus), int(x.at-y.at)) })
	ahead := 0.0
	for j := len(b.order) - 1; j >= 0; j-- {
		ahead += times(s.choices[b.order[j].at].left, max(0, b.order[j].surplus))
		b.order[j].ahead = ahead
	}
	b.descend(0)
	s.value = 0
	for _, o := range b.order {
		if o.best > 0 {
			s.put(o.at, o.best)
		}
	}
	s.branches = b.order
	s.work += 15*len(b.order) + (steps-b.steps)/2
	return b.steps > 0
}

func (b *search) descend(from int) {
	if b.value > b.best {
		b.best = mul(b.value, 1+1e-9)
		for j := range b.order {
			b.order[j].best = b.choices[b.order[j].at].taken
		}
	}
	free := leadOf(b.free)
	base := b.value + b.rates.dot(free)
	for j := from; j < len(b.order) && b.steps > 0; j++ {
		o := &b.order[j]
		if base+o.ahead+min(0, o.surplus) <= b.best {
			return
		}
		if b.steps--; !o.within(free) {
			continue
		}
		c := &b.choices[o.at]
		n, value := b.admits(c), b.value
		if n == 0 {
			continue
		}
		for b.move(c, n); c.taken > 0 && b.steps > 0; b.move(c, -1) {
			b.steps -= 10
			b.descend(j + 1)
		}
		if c.taken > 0 {
			b.move(c, -c.taken)
		}
		b.value = value
	}
}

// ceiling is a value that no fill exceeds, for any rates that are not negative.
func (s *knapsack) ceiling(rates lead) float64 {
	sum := rates.dot(s.room)
	for at := range s.choices {
		c := &s.choices[at]
		sum += times(c.left+c.taken, max(0, c.value-rates.dot(c.lead)))
	}
	return sum
}
