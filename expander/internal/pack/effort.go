package pack

// effort is the work that one part may take. A unit of work is about one look
// at an item by the knapsack, and a core does some 200 million a second.
type effort struct {
	dive, improve int
	// rows is the most items in the relaxation, whose pivots take their square.
	rows int
	// sparse says that bins hold few things each. Then columns are short and
	// quick to find, and the greedy method is at its weakest.
	sparse bool
}

const (
	usualDive        = 4_000_000
	mostDive         = 5_000_000
	sparseDive       = 12_000_000
	divePerBin       = 15_000
	mostImprove      = 700_000
	quickImprove     = 1000 // for each unit of size
	mostQuickImprove = 40_000
	usualRows        = 96
	sparseRows       = 128
	scarceRows       = 200
	// fullParts is how many parts can each have the full effort.
	fullParts = 3
	// Below so many things, local search alone finds the optimum.
	fewThings = 8
)

// effortFor grows with a small problem's size, and after that with the number
// of bins in a first solution, up to a ceiling.
func (s *solver) effortFor(demand []Share, first solution, scarce bool) effort {
	things, bins := total(demand), 0
	for _, f := range first.fills {
		bins += f.Count
	}
	size := min(things, 4*len(demand)+20, 1000)
	e := effort{
		dive:    min(100*size*size, usualDive),
		improve: min(size*(500+20*size*size), mostImprove),
		rows:    usualRows,
		sparse:  things/6 <= bins,
	}
	ceiling := mostDive
	if e.sparse || scarce {
		ceiling = sparseDive
	}
	if s.quick {
		e.improve = min(e.improve, quickImprove*size, mostQuickImprove)
	} else {
		e.dive = max(e.dive, min(min(bins, 1000)*min(size*size, divePerBin), ceiling))
	}
	// Among many parts, each small one gets less, so that they do not add up.
	sharers := max(1, min(s.parts, s.things/things)/fullParts)
	e.dive = min(e.dive, max(e.dive, usualDive)/sharers)
	e.improve = min(e.improve, mostImprove/sharers)
	switch {
	case scarce:
		e.rows = scarceRows
	case s.quick || things < fewThings:
		e.dive = 0
	case e.sparse:
		e.rows = sparseRows
	}
	return e
}
