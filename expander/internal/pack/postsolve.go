package pack

import (
	"cmp"
	"slices"
)

// postsolve turns the model's fills into the problem's, sorted and with equal
// ones joined. It deals out, and so uses up, the members of the model's items.
func (m *model) postsolve(p Problem, fills []Fill) []Fill {
	opened := make([]int, len(p.Bins))
	out := make([]Fill, 0, len(fills))
	for _, f := range fills {
		k := &m.kinds[f.Bin]
		for f.Count > 0 {
			for opened[k.members[0]] == p.Bins[k.members[0]].Max {
				k.members = k.members[1:]
			}
			bin := k.members[0]
			// As many bins as can be filled from the same members.
			n := min(f.Count, p.Bins[bin].Max-opened[bin])
			for _, h := range f.Holds {
				n = min(n, max(1, m.items[h.Item].members[0].Count/h.Count))
			}
			out = append(out, Fill{Bin: bin, Count: n, Holds: m.deal(f.Holds, n)})
			opened[bin] += n
			f.Count -= n
		}
	}
	return joinEqual(out)
}

// deal takes members for n bins, and returns the contents of one.
func (m *model) deal(holds []Share, n int) []Share {
	dealt := make([]Share, 0, len(holds))
	for _, h := range holds {
		it := &m.items[h.Item]
		for h.Count > 0 {
			member := &it.members[0]
			each := min(h.Count, member.Count)
			dealt = append(dealt, Share{member.Item, each})
			h.Count -= each
			if member.Count -= each * n; member.Count == 0 {
				it.members = it.members[1:]
			}
		}
	}
	slices.SortFunc(dealt, compareShares)
	return dealt
}

func joinEqual(fills []Fill) []Fill {
	slices.SortFunc(fills, compareFills)
	joined := fills[:0]
	for _, f := range fills {
		if last := len(joined) - 1; last >= 0 && compareFills(joined[last], f) == 0 {
			joined[last].Count += f.Count
		} else {
			joined = append(joined, f)
		}
	}
	return joined
}

func compareShares(a, b Share) int { return cmp.Or(a.Item-b.Item, b.Count-a.Count) }

func compareFills(a, b Fill) int {
	if a.Bin != b.Bin {
		return a.Bin - b.Bin
	}
	return slices.CompareFunc(a.Holds, b.Holds, compareShares)
}
