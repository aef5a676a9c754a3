package pack

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestTinyProblemsAgainstBruteForce(t *testing.T) {
	const seeds = 2000
	for _, scarce := range []bool{false, true} {
		fewer, dearer := 0, 0
		for seed := range uint64(seeds) {
			p := tiny(seed, scarce)
			bestPlaced, bestCost := optimum(p)
			placed, cost := check(t, p, Solve(p))
			switch {
			case placed < bestPlaced:
				fewer++
			case cost > bestCost+1e-9:
				dearer++
			}
			p.Quick = true
			if placed, _ := check(t, p, Solve(p)); !scarce && placed < bestPlaced {
				t.Errorf("seed %d: a quick solution places %d of %d", seed, placed, bestPlaced)
			}
		}
		t.Logf("scarce %v: of %d solutions, %d place fewer than the optimum and %d cost more", scarce, seeds, fewer, dearer)
		if !scarce && fewer > 0 || fewer+dearer > seeds/100 {
			t.Errorf("scarce %v: too many solutions miss the optimum", scarce)
		}
	}
}

// The exact bound would hide the others on problems this small, so each is
// also checked alone.
func TestNoBoundIsAboveTheOptimum(t *testing.T) {
	for seed := range uint64(3000) {
		p := tiny(seed, false)
		_, best := optimum(p)
		if got := LowerBound(p); got > best+1e-9 || got < best-1e-9 {
			t.Errorf("seed %d: bound %v, want the optimum %v", seed, got, best)
		}
		s, parts := newSolver(presolve(p), false)
		var lone, fluid, shadow float64
		for _, part := range parts {
			s.begin(part)
			lone += s.loneBound(part)
			fluid += s.fluidBound(part)
			shadow += s.shadowBound(part, 0)
		}
		if !(max(lone, fluid, shadow) <= best+1e-9) {
			t.Errorf("seed %d: bounds %v, %v and %v, optimum %v", seed, lone, fluid, shadow, best)
		}
	}
}

func TestClustersComeNearTheBound(t *testing.T) {
	for name, tc := range map[string]struct {
		cluster
		within float64
	}{
		"services":     {cluster{classes: 60, replicas: 1, types: 18, zones: 1}, 1.03},
		"services x10": {cluster{classes: 60, replicas: 10, types: 18, zones: 1}, 1.015},
		"zonal":        {cluster{classes: 50, replicas: 1, types: 18, zones: 3}, 1.07},
		"batch":        {cluster{classes: 30, replicas: 1, types: 18, zones: 1, large: true}, 1.03},
		"many classes": {cluster{classes: 300, replicas: 19, types: 100, zones: 1, unique: true}, 1.03},
		"all unique":   {cluster{classes: 2000, types: 100, zones: 1, unique: true}, 1.03},
	} {
		t.Run(name, func(t *testing.T) {
			sum, worst := 0.0, 0.0
			const seeds = 8
			for seed := range uint64(seeds) {
				p := tc.generate(seed)
				placed, cost := check(t, p, Solve(p))
				ratio := cost / LowerBound(p)
				if placed != things(p) || ratio < 1 {
					t.Errorf("seed %d: placed %d of %d at %.4f times the bound", seed, placed, things(p), ratio)
				}
				sum, worst = sum+ratio, max(worst, ratio)
			}
			t.Logf("cost/bound: mean %.4f, worst %.4f", sum/seeds, worst)
			if sum/seeds > tc.within {
				t.Errorf("mean is above %v", tc.within)
			}
		})
	}
}

// A limit that some solution keeps should not cost a place, at any size.
func TestCapOnBinsLeadsToLargerOnes(t *testing.T) {
	for _, classes := range []int{40, 150, 1500} {
		p := cluster{classes: classes, replicas: 1, types: 54, zones: 1, unique: true}.generate(1)
		limit := Limit{Total: 0}
		for b := range p.Bins {
			// Make the small bins the bargains.
			p.Bins[b].Cost *= float64(p.Bins[b].Room[0])
			limit.PerBin = append(limit.PerBin, 1)
		}
		for _, f := range Solve(p) {
			limit.Total += float64(f.Count) / 3
		}
		p.Limits = []Limit{limit}
		if placed, _ := check(t, p, Solve(p)); placed != things(p) {
			t.Errorf("%d classes: placed %d of %d in %.0f bins", classes, placed, things(p), limit.Total)
		}
	}
}

func TestEveryRuleHoldsAtSizeAndSolutionsRepeat(t *testing.T) {
	for seed := range uint64(24) {
		p, again := constrained(seed), constrained(seed)
		fills := Solve(p)
		check(t, p, fills)
		LowerBound(p)
		if !reflect.DeepEqual(p, again) {
			t.Fatalf("seed %d: the problem was changed", seed)
		}
		if !reflect.DeepEqual(fills, Solve(again)) {
			t.Errorf("seed %d: two solutions differ", seed)
		}
	}
}

// constrained is a cluster with conflicts, low maxima and limits.
func constrained(seed uint64) Problem {
	r := rand.New(rand.NewPCG(seed, 3))
	p := cluster{
		classes: pick(r, 10, 40, 300), replicas: r.IntN(3), types: pick(r, 18, 60), zones: pick(r, 1, 3),
		large: r.IntN(2) == 0, unique: r.IntN(2) == 0,
	}.generate(seed)
	p.Quick = r.IntN(4) == 0
	for range len(p.Items) {
		if i, j := r.IntN(len(p.Items)), r.IntN(len(p.Items)); i != j && !slices.Contains(p.Items[i].Conflicts, j) {
			p.Items[i].Conflicts, p.Items[j].Conflicts = append(p.Items[i].Conflicts, j), append(p.Items[j].Conflicts, i)
			slices.Sort(p.Items[i].Conflicts)
			slices.Sort(p.Items[j].Conflicts)
		}
	}
	bins, money := Limit{Total: float64(things(p) / 8)}, Limit{Total: float64(things(p)) / 10}
	for b := range p.Bins {
		p.Bins[b].Max = pick(r, 0, 1, 2, 5, 1000)
		bins.PerBin, money.PerBin = append(bins.PerBin, 1), append(money.PerBin, p.Bins[b].Cost)
	}
	p.Limits = []Limit{bins, money}[:r.IntN(3)]
	return p
}
