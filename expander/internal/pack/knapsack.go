package pack

import "slices"

// offer is an item that a bin may take up to count of, and the value of one.
type offer struct {
	item  int
	count int
	value float64
}

// knapsack fills one bin with much value. It adds the item of most value for
// its share of the room that is still free, so whichever dimension is running
// out becomes dear and the bin fills evenly; then it makes the best exchange
// of a held item for others until none gains. It can start from the fractional
// optimum and end with branch and bound. It is the inner loop of every other
// method, and keeps its buffers between calls.
type knapsack struct {
	items    []item
	leads    []lead
	blocked  []int32 // for each item, how many held items it conflicts with
	room     lead
	free     []int64
	branches []branch
	choices  []choice
	open     []int32 // choices that may still fit
	held     []int32 // choices that were taken
	value    float64
	// work counts the items looked at: the solver's measure of effort.
	work int
}

// lead is the first dimensions of a vector, for scoring and for ruling out
// most items without a loop. An exact check follows before anything is taken.
type lead struct{ a, b, c float64 }

func leadOf(v []int64) (l lead) {
	switch min(len(v), 3) {
	case 3:
		l.c = float64(v[2])
		fallthrough
	case 2:
		l.b = float64(v[1])
		fallthrough
	case 1:
		l.a = float64(v[0])
	}
	return l
}

func (l lead) within(r lead) bool { return l.a <= r.a && l.b <= r.b && l.c <= r.c }
func (l lead) dot(r lead) float64 { return mul(l.a, r.a) + mul(l.b, r.b) + mul(l.c, r.c) }

func (l lead) plus(f float64, r lead) lead {
	return lead{l.a + mul(f, r.a), l.b + mul(f, r.b), l.c + mul(f, r.c)}
}

type choice struct {
	lead
	value       float64
	item, offer int
	left, taken int
	amount      float64 // in the fractional optimum
}

func newKnapsack(m *model) knapsack {
	s := knapsack{items: m.items, leads: make([]lead, len(m.items)), blocked: make([]int32, len(m.items)), free: make([]int64, m.dims)}
	for i := range m.items {
		s.leads[i] = leadOf(m.items[i].need)
	}
	return s
}

const noSeed = -1

// fill packs a bin of kind k and returns the value in it. It starts with one
// of offers[seed] if that fits, which varies the result.
func (s *knapsack) fill(k *kind, offers []offer, seed int) float64 {
	s.reset(k, offers)
	for at := range s.choices {
		if c := &s.choices[at]; c.offer == seed && s.admits(c) > 0 {
			s.put(int32(at), 1)
		}
	}
	s.complete()
	return s.value
}

// fillWell is fill with more effort, guided by the fractional optimum. If no
// fill can be worth more than beat, it leaves the bin empty and returns a bound.
func (s *knapsack) fillWell(k *kind, offers []offer, beat float64, steps int) float64 {
	s.reset(k, offers)
	rates := s.relax()
	if ceiling := s.ceiling(rates); ceiling <= beat {
		return ceiling
	}
	for at := range s.choices {
		if c := &s.choices[at]; c.amount > 0.999 {
			if n := min(s.admits(c), int(c.amount+0.001)); n > 0 {
				s.put(int32(at), n)
			}
		}
	}
	s.complete()
	if steps > 0 {
		s.branchAndBound(rates, beat, steps)
	}
	return s.value
}

// relax solves the fractional knapsack, and returns its rates.
func (s *knapsack) relax() lead {
	var f fractional
	s.work += f.solve(s.choices, s.room) * (10 + len(s.choices)*2/3)
	return f.rates
}

func (s *knapsack) complete() {
	s.addGreedily()
	for n := 0; n < 8 && s.exchange(); n++ {
		s.addGreedily()
	}
}

func (s *knapsack) empty() {
	for _, at := range s.held {
		if c := &s.choices[at]; c.taken > 0 {
			s.move(c, -c.taken)
		}
	}
	s.held, s.value = s.held[:0], 0
}

func (s *knapsack) reset(k *kind, offers []offer) {
	s.empty()
	copy(s.free, k.room)
	s.choices, s.room = s.choices[:0], leadOf(k.room)
	s.work += 30 + 2*len(offers)
	for o, of := range offers {
		it := &s.items[of.item]
		if need := s.leads[of.item]; of.count > 0 && of.value > 0 && k.accepts.has(it.set) && need.within(s.room) {
			s.choices = append(s.choices, choice{lead: need, value: of.value, item: of.item, offer: o, left: min(of.count, it.perBin)})
		}
	}
}

func (s *knapsack) addGreedily() {
	s.open = s.open[:0]
	for at := range s.choices {
		s.open = append(s.open, int32(at))
	}
	for {
		free := leadOf(s.free)
		scarcity := lead{1 / (free.a + 1), 1 / (free.b + 1), 1 / (free.c + 1)}
		best, bestValue, bestSize := int32(-1), 0.0, 1.0
		open := s.open[:0]
		for _, at := range s.open {
			c := &s.choices[at]
			if c.left == 0 || !c.within(free) {
				continue
			}
			open = append(open, at)
			if size := c.dot(scarcity) + 1e-9; mul(c.value, bestSize) > mul(bestValue, size) && s.blocked[c.item] == 0 && fits(s.items[c.item].need, s.free) {
				best, bestValue, bestSize = at, c.value, size
			}
		}
		s.work += 10 + len(s.open)
		if s.open = open; best < 0 {
			return
		}
		// Take a third of what would fit, then look at the balance again.
		c := &s.choices[best]
		s.put(best, max(1, min(c.left, copiesIn(s.free, s.items[c.item].need, 3*c.left)/3)))
	}
}

// exchange takes one thing out and puts in as many as fit of another item,
// choosing the pair that gains most. It reports whether any gained.
func (s *knapsack) exchange() bool {
	out, in, count, gain := int32(-1), int32(-1), 0, mul(s.value, 1e-9)
	for _, h := range s.held {
		held := &s.choices[h]
		if held.taken == 0 {
			continue
		}
		s.move(held, -1)
		free, beat := leadOf(s.free), held.value+gain
		for at := range s.choices {
			c := &s.choices[at]
			if !c.within(free) || c.left == 0 || c.value <= beat && (c.left == 1 || !(lead{c.a + c.a, c.b + c.b, c.c + c.c}).within(free)) {
				continue
			}
			if n := s.admits(c); times(n, c.value) > beat {
				beat = times(n, c.value)
				out, in, count, gain = h, int32(at), n, beat-held.value
			}
		}
		s.move(held, 1)
		s.work += 10 + len(s.choices)
	}
	if out < 0 {
		return false
	}
	s.move(&s.choices[out], -1)
	s.put(in, count)
	return true
}

// admits is how many more of a choice the bin can take.
func (s *knapsack) admits(c *choice) int {
	if s.blocked[c.item] > 0 {
		return 0
	}
	return copiesIn(s.free, s.items[c.item].need, c.left)
}

func (s *knapsack) put(at int32, n int) {
	c := &s.choices[at]
	if c.taken == 0 && !slices.Contains(s.held, at) {
		s.held = append(s.held, at)
	}
	s.move(c, n)
}

func (s *knapsack) move(c *choice, n int) {
	if c.taken == 0 {
		s.block(c.item, 1)
	} else if c.taken+n == 0 {
		s.block(c.item, -1)
	}
	c.taken += n
	c.left -= n
	s.value += times(n, c.value)
	for d, need := range s.items[c.item].need {
		s.free[d] -= int64(n) * need
	}
}

func (s *knapsack) block(item int, by int32) {
	for _, other := range s.items[item].conflicts {
		s.blocked[other] += by
	}
}

// contents appends the last fill to dst, each Item being an index into its offers.
func (s *knapsack) contents(dst []Share) []Share {
	for _, at := range s.held {
		if c := &s.choices[at]; c.taken > 0 {
			dst = append(dst, Share{c.offer, c.taken})
		}
	}
	return dst
}
