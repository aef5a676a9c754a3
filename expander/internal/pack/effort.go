package pack

// effort is the work that one part may take, in the knapsack's units: looks at
// an item, some 150 million of which take a second.
type effort struct {
	dive, improve int
	// rows is the most items in the relaxation, whose pivots take their square.
	rows int
}

var (
	baseDive     = 1_800_000
	baseImprove  = 700_000
	quickImprove = 400
	bigRows      = 128
)

// effortFor grows with the square of a small problem's size, and after that
// with the bill, as a first solution shows it, up to a ceiling.
func effortFor(demand []Share, first solution, scarce, quick bool) effort {
	things, bins := total(demand), 0
	for _, f := range first.fills {
		bins += f.Count
	}
	size := min(things, 4*len(demand)+20)
	e := effort{dive: min(100*size*size, baseDive), improve: min(300*size+40*size*size, baseImprove), rows: 112}
	ceiling := 5_000_000
	// With few things to a bin, columns are sparse and quick to find, and it is
	// there that the greedy method is at its weakest.
	if scarce || things <= 6*bins {
		e.rows, ceiling = bigRows, 12_000_000
	}
	if quick {
		e.improve = min(e.improve, quickImprove*size)
	} else {
		e.dive = max(e.dive, min(min(bins, 1000)*min(size*size, 15_000), ceiling))
	}
	if !scarce && (quick || things < 8) {
		e.dive = 0
	}
	return e
}
