package pack

// quote is what an item costs in a bin that it has to itself.
type quote struct {
	price   float64 // of one, in the kind where that is least
	kind    int     // that kind, or -1 if none holds the item
	first   int     // the cheapest kind that holds it
	options int     // how many kinds hold it
}

// part is demand that shares no kind of bin with any other part.
type part struct {
	demand []Share
	kinds  []int // cheapest first
}

// survey quotes every item, and splits those that fit somewhere into parts.
func (m *model) survey() ([]quote, []part) {
	quotes := make([]quote, len(m.items))
	linked := newForest(len(m.kinds))
	for i := range m.items {
		it, q := &m.items[i], quote{price: infinity, kind: -1, first: -1}
		for k := range m.kinds {
			kd := &m.kinds[k]
			if !kd.holds(it) {
				continue
			}
			if q.options++; q.first < 0 {
				q.first = k
			}
			linked.join(q.first, k)
			if price, ok := kd.undercuts(it, q.price); ok {
				q.price, q.kind = price, k
			}
		}
		quotes[i] = q
	}
	return quotes, split(m.items, quotes, linked)
}

// undercuts gives the price of one item that fits this kind, if it is below
// the price to beat. An item with few copies can share the bin with others, so
// its count does not limit how many split the cost.
func (k *kind) undercuts(it *item, beat float64) (float64, bool) {
	copies := 1e6
	for d, n := range it.need {
		if mul(k.cost, float64(n)) > mul(beat, float64(k.room[d])) {
			return 0, false
		}
	}
	for d, n := range it.need {
		if n > 0 {
			copies = min(copies, float64(k.room[d]/n))
		}
	}
	return k.cost / copies, k.cost/copies < beat
}

func split(items []item, quotes []quote, linked forest) []part {
	var parts []part
	number := make([]int, len(linked)) // by root; 0 is none
	for i, q := range quotes {
		if q.first < 0 {
			continue
		}
		root := linked.root(q.first)
		if number[root] == 0 {
			parts = append(parts, part{})
			number[root] = len(parts)
		}
		p := &parts[number[root]-1]
		p.demand = append(p.demand, Share{i, items[i].count})
	}
	for k := range linked {
		if n := number[linked.root(k)]; n > 0 {
			parts[n-1].kinds = append(parts[n-1].kinds, k)
		}
	}
	return parts
}

// forest is a union-find structure.
type forest []int

func newForest(n int) forest {
	f := make(forest, n)
	for i := range f {
		f[i] = i
	}
	return f
}

func (f forest) root(i int) int {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}

func (f forest) join(a, b int) {
	if f[a] != f[b] {
		f[f.root(b)] = f.root(a)
	}
}
