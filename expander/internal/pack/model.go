package pack

import (
	"math"
	"slices"
)

// model is a Problem after presolve: equal items are one item, equal bins are
// one kind, and dimensions that cannot bind are gone.
type model struct {
	items  []item
	kinds  []kind // cheapest first
	dims   int
	limits []float64
	// penalty is the cost of leaving one thing out: far more than any bin.
	penalty float64
}

type item struct {
	need      []int64
	count     int
	perBin    int // at least 1
	set       int // which of the distinct Item.Bins lists it has
	conflicts []int
	members   []Share // the problem's items that it stands for
}

type kind struct {
	room    []int64
	price   float64 // Bin.Cost
	cost    float64 // the price and a surcharge, so above zero
	max     int
	uses    []float64 // of each limit
	accepts bitset    // of item sets
	members []int     // the problem's bins that it stands for
}

func (k *kind) holds(it *item) bool { return k.accepts.has(it.set) && fits(it.need, k.room) }

// copies is how many of an item an empty bin of this kind holds.
func (k *kind) copies(it *item) int {
	if !k.accepts.has(it.set) {
		return 0
	}
	return copiesIn(k.room, it.need, it.perBin)
}

// copiesIn is how many times need fits in room, up to most.
func copiesIn(room, need []int64, most int) int {
	for d, n := range need {
		if n > room[d] {
			return 0
		}
		if most > 1 && n > 0 {
			most = int(min(int64(most), room[d]/n))
		}
	}
	return most
}

func fits[T int64 | float64](need, room []T) bool {
	for d, n := range need {
		if n > room[d] {
			return false
		}
	}
	return true
}

// cost is the objective: the bins' cost and a penalty for each thing left out.
func (m *model) cost(s solution) float64 {
	sum := times(total(s.left), m.penalty)
	for _, f := range s.fills {
		sum += times(f.Count, m.kinds[f.Bin].cost)
	}
	return sum
}

// solution is in the model's indices.
type solution struct {
	fills []Fill
	left  []Share
}

func (s *solution) add(t solution) {
	s.fills = append(s.fills, t.fills...)
	s.left = append(s.left, t.left...)
}

func total(shares []Share) int {
	n := 0
	for _, s := range shares {
		n += s.Count
	}
	return n
}

// stock is what Bin.Max and the limits still allow.
type stock struct {
	kinds  []kind
	bins   []int
	limits []float64
}

func (m *model) newStock() *stock {
	s := &stock{kinds: m.kinds, bins: make([]int, len(m.kinds))}
	for k := range m.kinds {
		s.bins[k] = m.kinds[k].max
	}
	for _, limit := range m.limits {
		// Three bins at 0.1 are within a limit of 0.3, whatever floats say.
		s.limits = append(s.limits, max(0, mul(limit, 1+1e-12)))
	}
	return s
}

// allows is how many more bins of kind k may be opened.
func (s *stock) allows(k int) int {
	n := s.bins[k]
	for l, left := range s.limits {
		if use := s.kinds[k].uses[l]; use > 0 && times(n, use) > left {
			n = int(max(0, left/use))
		}
	}
	return n
}

// take opens n bins of kind k, or gives them back if n is negative.
func (s *stock) take(k, n int) {
	s.bins[k] -= n
	for l := range s.limits {
		s.limits[l] -= times(n, s.kinds[k].uses[l])
	}
}

// takeAll opens the bins of fills, or gives them back if sign is -1.
func (s *stock) takeAll(fills []Fill, sign int) {
	for _, f := range fills {
		s.take(f.Bin, sign*f.Count)
	}
}

func (s *stock) overdrawn() bool {
	return slices.ContainsFunc(s.bins, func(n int) bool { return n < 0 }) ||
		slices.ContainsFunc(s.limits, func(left float64) bool { return left < 0 })
}

type bitset []uint64

func (b bitset) has(i int) bool { return b[i>>6]&(1<<(i&63)) != 0 }
func (b bitset) add(i int)      { b[i>>6] |= 1 << (i & 63) }

func (b bitset) covers(c bitset) bool {
	for w := range c {
		if c[w]&^b[w] != 0 {
			return false
		}
	}
	return true
}

// mul rounds its product. Without the conversion the compiler fuses it with a
// following addition on arm64, and plans would differ between architectures.
func mul(a, b float64) float64 { return float64(a * b) }

func times(n int, x float64) float64 { return mul(float64(n), x) }

var infinity = math.Inf(1)

// random is a seeded generator (SplitMix64) whose sequence no Go release changes.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) below(n int) int { return int(r.next() >> 32 * uint64(n) >> 32) }
func (r *random) unit() float64   { return mul(float64(r.next()>>11), 0x1p-53) }
