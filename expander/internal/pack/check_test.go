package pack

import (
	"slices"
	"testing"
)

// check fails the test unless fills are valid, and returns what they place and cost.
func check(t testing.TB, p Problem, fills []Fill) (placed int, cost float64) {
	t.Helper()
	counts, opened := make([]int, len(p.Items)), make([]int, len(p.Bins))
	for _, f := range fills {
		if f.Count <= 0 || len(f.Holds) == 0 || !holds(p, f.Bin, f.Holds) {
			t.Fatalf("invalid fill %+v", f)
		}
		for _, h := range f.Holds {
			counts[h.Item] += f.Count * h.Count
			placed += f.Count * h.Count
		}
		opened[f.Bin] += f.Count
		cost += float64(f.Count) * p.Bins[f.Bin].Cost
	}
	for i, n := range counts {
		if n > p.Items[i].Count {
			t.Fatalf("placed %d of item %d, which has %d", n, i, p.Items[i].Count)
		}
	}
	if !allowed(p, opened) {
		t.Fatalf("opening %v breaks a Max or a limit", opened)
	}
	return placed, cost
}

// holds reports whether one bin may hold the shares, which are sorted by item.
func holds(p Problem, bin int, shares []Share) bool {
	free := slices.Clone(p.Bins[bin].Room)
	for at, h := range shares {
		it := p.Items[h.Item]
		if h.Count <= 0 || it.PerBin > 0 && h.Count > it.PerBin || !slices.Contains(it.Bins, bin) {
			return false
		}
		for _, other := range shares[:at] {
			if other.Item >= h.Item || slices.Contains(it.Conflicts, other.Item) {
				return false
			}
		}
		for d, need := range it.Need {
			if free[d] -= need * int64(h.Count); free[d] < 0 {
				return false
			}
		}
	}
	return true
}

func allowed(p Problem, opened []int) bool {
	for b, n := range opened {
		if n > p.Bins[b].Max {
			return false
		}
	}
	for _, l := range p.Limits {
		sum := 0.0
		for b, n := range opened {
			sum += float64(n) * l.PerBin[b]
		}
		if sum > l.Total+1e-9 {
			return false
		}
	}
	return true
}

// optimum tries every way to put the things of a tiny problem into bins.
func optimum(p Problem) (placed int, cost float64) {
	var things []int
	for i, it := range p.Items {
		things = append(things, slices.Repeat([]int{i}, it.Count)...)
	}
	var bins []Fill
	opened := make([]int, len(p.Bins))
	var place func(next, n int, spent float64)
	place = func(next, n int, spent float64) {
		if most := n + len(things) - next; most < placed || most == placed && spent >= cost {
			return
		}
		if next == len(things) {
			placed, cost = n, spent
			return
		}
		for at := range bins {
			f := bins[at]
			if bins[at].Holds = withOneMore(f.Holds, things[next]); holds(p, f.Bin, bins[at].Holds) {
				place(next+1, n+1, spent)
			}
			bins[at] = f
		}
		for b, bin := range p.Bins {
			alone := []Share{{things[next], 1}}
			if opened[b]++; holds(p, b, alone) && allowed(p, opened) {
				bins = append(bins, Fill{Bin: b, Holds: alone})
				place(next+1, n+1, spent+bin.Cost)
				bins = bins[:len(bins)-1]
			}
			opened[b]--
		}
		place(next+1, n, spent)
	}
	place(0, 0, 0)
	return placed, cost
}

func withOneMore(shares []Share, item int) []Share {
	shares = slices.Clone(shares)
	if last := &shares[len(shares)-1]; last.Item == item {
		last.Count++
		return shares
	}
	return append(shares, Share{item, 1})
}

func things(p Problem) int {
	n := 0
	for _, it := range p.Items {
		n += it.Count
	}
	return n
}
