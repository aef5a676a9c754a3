package pack

import (
	"cmp"
	"slices"
)

// presolve builds the smallest model that has the same solutions as p.
func presolve(p Problem) *model {
	dims := bindingDimensions(p)
	m := &model{dims: len(dims)}
	for _, l := range p.Limits {
		m.limits = append(m.limits, l.Total)
	}
	sets := m.mergeItems(p, dims)
	m.mergeBins(p, dims, sets)
	m.trimRooms()
	return m
}

// bindingDimensions leaves out each dimension that no bin can run out of:
// because all items together fit, or because another always runs out first.
func bindingDimensions(p Problem) []int {
	var dims []int
	for d := range p.Bins[0].Room {
		demand := 0.0
		for i := range p.Items {
			demand += times(p.Items[i].Count, float64(p.Items[i].Need[d]))
		}
		if slices.ContainsFunc(p.Bins, func(b Bin) bool { return mul(demand, 1+1e-9) > float64(b.Room[d]) }) {
			dims = append(dims, d)
		}
	}
	for at := len(dims) - 1; at >= 0; at-- {
		d := dims[at]
		if slices.ContainsFunc(dims, func(e int) bool { return e != d && runsOutFirst(p, e, d) }) {
			dims = slices.Delete(dims, at, at+1)
		}
	}
	return dims
}

// runsOutFirst reports whether all that fits a bin in dimension e fits it in d.
func runsOutFirst(p Problem, e, d int) bool {
	ratio := 0.0
	for i := range p.Items {
		if need := p.Items[i].Need; need[d] > 0 {
			if need[e] == 0 {
				return false
			}
			ratio = max(ratio, float64(need[d])/float64(need[e]))
		}
	}
	ratio = mul(ratio, 1+1e-9)
	return !slices.ContainsFunc(p.Bins, func(b Bin) bool { return mul(ratio, float64(b.Room[e])) > float64(b.Room[d]) })
}

// mergeItems makes one item of those with the same need and bins and no rule
// of their own. It returns the distinct lists of bins.
func (m *model) mergeItems(p Problem, dims []int) [][]int {
	var sets binLists
	m.items = make([]item, 0, len(p.Items))
	needs := make([]int64, 0, len(p.Items)*len(dims))
	members := make([]Share, len(p.Items))
	merged := make([]int, len(p.Items))
	seen := make(map[uint64]int, len(p.Items))
	for i, in := range p.Items {
		if merged[i] = -1; in.Count <= 0 {
			continue
		}
		members[i] = Share{i, in.Count}
		it := item{count: in.Count, perBin: in.Count, set: sets.index(in.Bins), members: members[i : i+1 : i+1]}
		needs, it.need = project(needs, in.Need, dims)
		if in.PerBin > 0 {
			it.perBin = min(in.PerBin, in.Count)
		}
		if it.perBin == it.count && len(in.Conflicts) == 0 {
			key := hash(uint64(it.set), it.need)
			if at, ok := seen[key]; ok && m.items[at].set == it.set && slices.Equal(m.items[at].need, it.need) {
				twin := &m.items[at]
				twin.count += it.count
				twin.perBin = twin.count
				twin.members = append(twin.members, members[i])
				continue
			}
			seen[key] = len(m.items)
		}
		merged[i] = len(m.items)
		m.items = append(m.items, it)
	}
	for i, at := range merged {
		for _, other := range p.Items[i].Conflicts {
			if at >= 0 && merged[other] >= 0 {
				m.items[at].conflicts = append(m.items[at].conflicts, merged[other])
			}
		}
	}
	return sets.lists
}

// mergeBins makes one kind of the bins that differ only in their index, and
// drops those that are outdone.
func (m *model) mergeBins(p Problem, dims []int, sets [][]int) {
	words := (len(sets) + 63) / 64
	accepts := make(bitset, words*len(p.Bins))
	for s, bins := range sets {
		for _, b := range bins {
			accepts[b*words:].add(s)
		}
	}
	things := 0
	for i := range m.items {
		things += m.items[i].count
	}
	order, dearest := usableBins(p, accepts, words)
	m.penalty = mul(dearest, 1000)
	m.kinds = make([]kind, 0, len(order))
	rooms := make([]int64, 0, len(order)*len(dims))
	for at, b := range order {
		// The surcharge settles ties for fewer bins, and keeps ratios finite.
		k := kind{
			price: p.Bins[b].Cost, cost: p.Bins[b].Cost + mul(dearest, surcharge), max: min(p.Bins[b].Max, things),
			accepts: accepts[b*words : (b+1)*words], members: order[at : at+1 : at+1],
		}
		rooms, k.room = project(rooms, p.Bins[b].Room, dims)
		for _, l := range p.Limits {
			k.uses = append(k.uses, l.PerBin[b])
		}
		if twin := m.twin(&k); twin != nil {
			twin.max = min(twin.max+k.max, things)
			twin.members = append(twin.members, b)
		} else if !m.outdone(&k, things) {
			m.kinds = append(m.kinds, k)
		}
	}
}

// surcharge is added to every bin's cost, as a part of the dearest bin's.
const surcharge = 1e-8

// usableBins lists the bins that are on sale and wanted, cheapest first, and
// gives the highest cost, or 1 if all are free.
func usableBins(p Problem, accepts bitset, words int) (order []int, dearest float64) {
	order = make([]int, 0, len(p.Bins))
	for b, bin := range p.Bins {
		if bin.Max > 0 && slices.ContainsFunc(accepts[b*words:(b+1)*words], func(w uint64) bool { return w != 0 }) {
			order = append(order, b)
			dearest = max(dearest, bin.Cost)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(p.Bins[a].Cost, p.Bins[b].Cost), a-b) })
	return order, cmp.Or(dearest, 1)
}

func (m *model) twin(k *kind) *kind {
	for at := len(m.kinds) - 1; at >= 0 && m.kinds[at].cost == k.cost; at-- {
		if t := &m.kinds[at]; slices.Equal(t.room, k.room) && slices.Equal(t.accepts, k.accepts) && slices.Equal(t.uses, k.uses) {
			return t
		}
	}
	return nil
}

// outdone reports whether a kind that costs no more, and cannot run out, does
// all that k does.
func (m *model) outdone(k *kind, things int) bool {
	for at := len(m.kinds) - 1; at >= 0; at-- {
		if t := &m.kinds[at]; t.max == things && fits(k.room, t.room) && t.accepts.covers(k.accepts) && fits(t.uses, k.uses) {
			return true
		}
	}
	return false
}

// trimRooms rounds room down to what the needs' common divisor can use, which
// tightens every fractional bound.
func (m *model) trimRooms() {
	for d := range m.dims {
		var divisor int64
		for i := range m.items {
			for rest := m.items[i].need[d]; rest > 0; {
				divisor, rest = rest, divisor%rest
			}
		}
		for k := range m.kinds {
			m.kinds[k].room[d] -= m.kinds[k].room[d] % max(divisor, 1)
		}
	}
}

// project appends the chosen dimensions of v to arena, and returns them too.
func project(arena, v []int64, dims []int) (grown, projected []int64) {
	for _, d := range dims {
		arena = append(arena, v[d])
	}
	return arena, arena[len(arena)-len(dims):]
}

// binLists numbers distinct lists of bins.
type binLists struct {
	lists  [][]int
	byHash map[uint64]int
}

func (b *binLists) index(bins []int) int {
	if b.byHash == nil {
		b.byHash = map[uint64]int{}
	}
	key := hash(0, bins)
	if at, ok := b.byHash[key]; ok && slices.Equal(b.lists[at], bins) {
		return at
	}
	b.byHash[key] = len(b.lists)
	b.lists = append(b.lists, bins)
	return len(b.lists) - 1
}

// hash may collide: that only costs a merge.
func hash[T int | int64](h uint64, values []T) uint64 {
	for _, v := range values {
		h = (h + 1 + uint64(v)) * 0x9e3779b97f4a7c15
		h ^= h >> 29
	}
	return h
}
