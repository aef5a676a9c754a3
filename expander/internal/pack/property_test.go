package pack

import "testing"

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
			if bound := LowerBound(p); (!scarce || bestPlaced == things(p)) && bound > bestCost+1e-9 {
				t.Errorf("scarce %v, seed %d: bound %v is above the optimum %v", scarce, seed, bound, bestCost)
			}
		}
		t.Logf("scarce %v: of %d solutions, %d place fewer than the optimum and %d cost more", scarce, seeds, fewer, dearer)
		if !scarce && fewer > 0 || fewer+dearer > seeds/20 {
			t.Errorf("scarce %v: too many solutions miss the optimum", scarce)
		}
	}
}
