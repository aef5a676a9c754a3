package pack

import (
	"math"
	"reflect"
	"testing"
)

func sized(need int64, count int, bins ...int) Item {
	return Item{Need: []int64{need}, Count: count, Bins: bins}
}

func bin(room int64, cost float64, most int) Bin {
	return Bin{Room: []int64{room}, Cost: cost, Max: most}
}

func fill(bin, count int, holds ...Share) Fill { return Fill{Bin: bin, Count: count, Holds: holds} }

func TestSolve(t *testing.T) {
	const plenty = math.MaxInt
	for name, tc := range map[string]struct {
		Problem
		want []Fill
	}{
		"nothing to place": {Problem: Problem{Bins: []Bin{bin(4, 1, plenty)}}},
		"nothing on sale":  {Problem: Problem{Items: []Item{sized(1, 1, 0)}, Bins: []Bin{bin(4, 1, 0)}}},
		"cheapest bin that suits": {
			Problem{Items: []Item{sized(3, 1, 0, 1, 2)}, Bins: []Bin{bin(8, 3, plenty), bin(4, 2, plenty), bin(2, 1, plenty), bin(4, 1, plenty)}},
			[]Fill{fill(1, 1, Share{0, 1})},
		},
		"what fits nowhere is left out": {
			Problem{Items: []Item{sized(9, 1, 0), sized(1, 1), sized(2, 1, 0)}, Bins: []Bin{bin(4, 1, plenty)}},
			[]Fill{fill(0, 1, Share{2, 1})},
		},
		"a small bin for the remainder": {
			Problem{Items: []Item{sized(1, 4_000_001, 0, 1)}, Bins: []Bin{bin(4, 3, plenty), bin(1, 1, plenty)}},
			[]Fill{fill(0, 1_000_000, Share{0, 4}), fill(1, 1, Share{0, 1})},
		},
		"a tie goes to fewer bins, then the lower index": {
			Problem{Items: []Item{sized(2, 2, 0, 1, 2)}, Bins: []Bin{bin(2, 1, plenty), bin(4, 2, plenty), bin(5, 2, plenty)}},
			[]Fill{fill(1, 1, Share{0, 2})},
		},
		"free bins are still few": {
			Problem{Items: []Item{sized(1, 8, 0, 1)}, Bins: []Bin{bin(1, 0, plenty), bin(4, 0, plenty)}},
			[]Fill{fill(1, 2, Share{0, 4})},
		},
		"items that need nothing": {
			Problem{Items: []Item{sized(0, 5, 0)}, Bins: []Bin{bin(0, 1, plenty)}},
			[]Fill{fill(0, 1, Share{0, 5})},
		},
		"needs whose sum overflows": {
			Problem{Items: []Item{sized(1<<62, 4, 0)}, Bins: []Bin{bin(math.MaxInt64, 1, plenty)}},
			[]Fill{fill(0, 4, Share{0, 1})},
		},
		"equal bins fill in order": {
			Problem{Items: []Item{sized(4, 3, 0, 1)}, Bins: []Bin{bin(4, 1, 2), bin(4, 1, 2)}},
			[]Fill{fill(0, 2, Share{0, 1}), fill(1, 1, Share{0, 1})},
		},
		"one to a bin": {
			Problem{Items: []Item{{Need: []int64{1}, Count: 3, Bins: []int{0}, PerBin: 1}}, Bins: []Bin{bin(4, 1, plenty)}},
			[]Fill{fill(0, 3, Share{0, 1})},
		},
		"conflicting items stay apart": {
			Problem{Items: []Item{
				{Need: []int64{1}, Count: 2, Bins: []int{0}, Conflicts: []int{1}},
				{Need: []int64{1}, Count: 1, Bins: []int{0}, Conflicts: []int{0}},
			}, Bins: []Bin{bin(4, 1, plenty)}},
			[]Fill{fill(0, 1, Share{0, 2}), fill(0, 1, Share{1, 1})},
		},
		"a scarce kind goes to the item that has no other": {
			Problem{Items: []Item{sized(4, 1, 0, 1), sized(3, 1, 0)}, Bins: []Bin{bin(4, 1, 1), bin(4, 5, plenty)}},
			[]Fill{fill(0, 1, Share{1, 1}), fill(1, 1, Share{0, 1})},
		},
		"a scarce kind goes to the item that gains most": {
			Problem{Items: []Item{sized(4, 1, 0, 1), sized(3, 1, 0, 2)}, Bins: []Bin{bin(4, 1, 1), bin(4, 2, plenty), bin(4, 9, plenty)}},
			[]Fill{fill(0, 1, Share{1, 1}), fill(1, 1, Share{0, 1})},
		},
		"a cap on bins leads to a larger one": {
			Problem{
				Items: []Item{sized(1, 4, 0, 1)}, Bins: []Bin{bin(1, 1, plenty), bin(4, 9, plenty)},
				Limits: []Limit{{PerBin: []float64{1, 1}, Total: 2}},
			},
			[]Fill{fill(1, 1, Share{0, 4})},
		},
		"a limit is met exactly": {
			Problem{
				Items: []Item{sized(1, 5, 0)}, Bins: []Bin{bin(1, 0.1, plenty)},
				Limits: []Limit{{PerBin: []float64{0.1}, Total: 0.3}},
			},
			[]Fill{fill(0, 3, Share{0, 1})},
		},
		"a limit already passed stops only the bins that add to it": {
			Problem{
				Items: []Item{sized(1, 1, 0, 1)}, Bins: []Bin{bin(1, 1, plenty), bin(1, 2, plenty)},
				Limits: []Limit{{PerBin: []float64{1, 0}, Total: -3}},
			},
			[]Fill{fill(1, 1, Share{0, 1})},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Solve(tc.Problem); len(got)+len(tc.want) > 0 && !reflect.DeepEqual(got, tc.want) {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}

func TestLowerBound(t *testing.T) {
	for name, tc := range map[string]struct {
		Problem
		want float64
	}{
		"nothing":                {Problem{}, 0},
		"one small item":         {Problem{Items: []Item{sized(1, 1, 0, 1)}, Bins: []Bin{bin(100, 5, 9), bin(10, 2, 9)}}, 2},
		"a bin not on sale":      {Problem{Items: []Item{sized(1, 1, 0, 1)}, Bins: []Bin{bin(100, 5, 9), bin(10, 2, 0)}}, 5},
		"an item with no place":  {Problem{Items: []Item{sized(11, 1, 0), sized(1, 1, 0)}, Bins: []Bin{bin(10, 2, 9)}}, 2},
		"small items pour":       {Problem{Items: []Item{sized(1, 300, 0), sized(2, 100, 0)}, Bins: []Bin{bin(10, 2, 99)}}, 100},
		"large items do not mix": {Problem{Items: []Item{sized(6, 50, 0), sized(7, 50, 0)}, Bins: []Bin{bin(10, 1, 999)}}, 100},
		"one to a bin":           {Problem{Items: []Item{{Need: []int64{1}, Count: 50, Bins: []int{0}, PerBin: 1}}, Bins: []Bin{bin(10, 2, 99)}}, 100},
		"separate bins add up":   {Problem{Items: []Item{sized(1, 1, 0), sized(1, 1, 1)}, Bins: []Bin{bin(10, 2, 9), bin(10, 3, 9)}}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			if got := LowerBound(tc.Problem); got > tc.want || got < tc.want*(1-1e-6) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}
