package pack

import "slices"

// maxKindRows caps the rows for Bin.Max. A kind gets one when it is first used.
const maxKindRows = 96

const (
	// gainWorthPivot is the least gain, for a bin's cost, that a fill must bring.
	gainWorthPivot = 1e-4
	// smoothing is the weight of the past in the moving average of the duals.
	smoothing = 0.85
	// idleSweeps is how many sweeps over the kinds may fail before the end.
	idleSweeps = 5
	// The knapsack's branch and bound gets more steps after a failed sweep.
	usualSteps, idleSteps = 300, 3000
)

// relaxation is the linear program in which a fill may be used a fractional
// number of times, solved by column generation: the dual of each item's row is
// its shadow price, and a fill worth more at those prices than its bin costs
// enters the basis. Its rows are the items, then the limits, then the kinds
// whose Max could bind.
type relaxation struct {
	*solver
	lp       simplex
	offers   []offer // one for each item row, valued at the smoothed duals
	kindRow  []int   // 0 for none
	unplaced int
	pool     []*column
	rest     []int // for each kind, how many sweeps it sits out
	misses   []int // and how many times running it had nothing to offer
	found    column
}

func (s *solver) newRelaxation(demand []Share, known []Fill) *relaxation {
	n := len(s.kinds)
	r := &relaxation{solver: s, kindRow: make([]int, n), rest: make([]int, n), misses: make([]int, n)}
	rows := make(map[int]int, len(demand))
	for row, d := range demand {
		rows[d.Item] = row
		r.offers = append(r.offers, offer{d.Item, d.Count, s.values[d.Item]})
	}
	for _, f := range known {
		c := &column{kind: f.Bin}
		for _, h := range f.Holds {
			if row, ok := rows[h.Item]; ok {
				c.picks = append(c.picks, Share{row, h.Count})
			}
		}
		r.pool = append(r.pool, c)
	}
	return r
}

// restart sets up the program for the offers and stock that remain, from a
// basis that gives each item bins of its own. The pool is cut to the demand.
func (r *relaxation) restart() {
	old := r.pool
	r.pool, r.unplaced = nil, 0
	r.dropPlaced(old)
	r.lp.reset(len(r.offers) + len(r.stock.limits) + min(len(r.active), maxKindRows))
	clear(r.kindRow)
	for row, o := range r.offers {
		// Unequal right-hand sides keep the method from stalling on ties.
		r.lp.addRow(float64(o.count)+times(1+row*37%101, 1e-9), r.penalty)
		r.unplaced += o.count
	}
	for range r.stock.limits {
		r.lp.addRow(1, 0)
	}
	for row, o := range r.offers {
		if k := r.quotes[o.item].kind; r.stock.allows(k) > 0 {
			r.enter(&column{kind: k, picks: []Share{{row, min(o.count, r.kinds[k].copies(&r.items[o.item]))}}})
		}
	}
	for _, c := range old {
		if len(c.picks) > 0 && r.stock.allows(c.kind) > 0 && r.describe(c) {
			r.pool = append(r.pool, c)
		}
	}
}

// dropPlaced removes the offers that are used up, and renumbers the columns' picks.
func (r *relaxation) dropPlaced(columns []*column) {
	rows := make([]int, len(r.offers))
	kept := r.offers[:0]
	for row, o := range r.offers {
		if rows[row] = -1; o.count > 0 {
			rows[row] = len(kept)
			kept = append(kept, o)
		}
	}
	r.offers = kept
	for _, c := range columns {
		picks := c.picks[:0]
		for _, p := range c.picks {
			if row := rows[p.Item]; row >= 0 {
				picks = append(picks, Share{row, min(p.Count, kept[row].count)})
			}
		}
		c.picks = picks
	}
}

// describe works out a fill's cost and entries. It fails when rows run out.
func (r *relaxation) describe(c *column) bool {
	k := &r.kinds[c.kind]
	c.cost, c.entries = k.cost, slices.Grow(c.entries[:0], len(c.picks)+1)
	for _, p := range c.picks {
		c.entries = append(c.entries, entry{p.Item, float64(p.Count)})
	}
	for l, left := range r.stock.limits {
		if k.uses[l] > 0 {
			c.entries = append(c.entries, entry{len(r.offers) + l, k.uses[l] / left})
		}
	}
	if left := r.stock.bins[c.kind]; left < r.unplaced {
		if r.kindRow[c.kind] == 0 {
			if len(r.lp.x) == r.lp.stride {
				return false
			}
			r.kindRow[c.kind] = r.lp.addRow(float64(left), 0)
		}
		c.entries = append(c.entries, entry{r.kindRow[c.kind], 1})
	}
	return true
}

// enter brings a new fill into the pool, and into the basis if it gains.
func (r *relaxation) enter(c *column) bool {
	if !r.describe(c) {
		return false
	}
	r.pool = append(r.pool, c)
	if r.lp.reducedCost(c) >= 0 {
		return false
	}
	r.pivot(c)
	return true
}

func (r *relaxation) pivot(c *column) { r.sack.work += r.lp.enter(c) / 5 }

// optimize generates columns until none gains or the work reaches the deadline.
func (r *relaxation) optimize(deadline int) {
	r.reuse(deadline + 100*len(r.offers)*len(r.offers))
	for idle := 0; idle < idleSweeps && r.sack.work < deadline; {
		gained := false
		for _, k := range r.active {
			switch {
			case r.rest[k] > 0 && idle == 0:
				r.rest[k]--
			case r.stock.allows(k) > 0 && r.generate(k, idle):
				gained, r.misses[k], r.rest[k] = true, 0, 0
			default:
				r.misses[k]++
				r.rest[k] = 1<<min(r.misses[k], 6)/2 - 1
			}
		}
		if idle++; gained {
			idle = 0
			r.reuse(deadline)
			r.prune()
		}
	}
}

// generate looks for a fill of kind k that gains. Duals swing widely from one
// pivot to the next, so it fills at their moving average. After a failed sweep
// it uses the duals themselves, and after two it hides half of the items at
// random, which leads the knapsack to fills that it would overlook.
func (r *relaxation) generate(k, idle int) bool {
	keep, steps := smoothing, usualSteps
	if idle > 0 {
		keep, steps = 0, idleSteps
	}
	for row := range r.offers {
		o := &r.offers[row]
		o.value = mul(keep, o.value) + mul(1-keep, max(0, r.lp.duals[row]))
		if idle > 1 && r.random.below(2) == 0 {
			o.value = 0
		}
	}
	r.sack.fillWell(&r.kinds[k], r.offers, r.charge(k), steps)
	c := &r.found
	c.kind, c.picks = k, r.sack.contents(c.picks[:0])
	gain := -r.charge(k)
	for _, p := range c.picks {
		gain += times(p.Count, r.lp.duals[p.Item])
	}
	return len(c.picks) > 0 && gain > mul(gainWorthPivot, r.kinds[k].cost) && r.enter(&column{kind: k, picks: slices.Clone(c.picks)})
}

// charge is a bin's cost with the shadow prices of the stock that it uses.
func (r *relaxation) charge(k int) float64 {
	charge := r.kinds[k].cost
	for l, left := range r.stock.limits {
		if use := r.kinds[k].uses[l]; use > 0 {
			charge -= mul(use/left, r.lp.duals[len(r.offers)+l])
		}
	}
	if row := r.kindRow[k]; row > 0 {
		charge -= r.lp.duals[row]
	}
	return charge
}

// reuse pivots on known columns while one gains.
func (r *relaxation) reuse(deadline int) {
	for r.sack.work < deadline {
		best := r.gainingSlack()
		if best == nil {
			least := -gainWorthPivot
			for _, c := range r.pool {
				if reduced := r.lp.reducedCost(c); reduced < mul(least, c.cost) {
					best, least = c, reduced/c.cost
				}
			}
			r.sack.work += 3 * len(r.pool)
		}
		if best == nil {
			return
		}
		r.pivot(best)
	}
}

// gainingSlack returns a column that leaves an item out, places too many of
// it, or leaves stock unused, if the duals say that one of these gains.
func (r *relaxation) gainingSlack() *column {
	tolerance := mul(r.penalty, 1e-10)
	for row, dual := range r.lp.duals {
		switch isItem := row < len(r.offers); {
		case isItem && dual > r.penalty+tolerance:
			return &column{cost: r.penalty, entries: []entry{{row, 1}}}
		case isItem && dual < -tolerance:
			return &column{entries: []entry{{row, -1}}}
		case !isItem && dual > tolerance:
			return &column{entries: []entry{{row, 1}}}
		}
	}
	return nil
}

// prune forgets the columns that are furthest from gaining.
func (r *relaxation) prune() {
	keep := 2 * len(r.lp.x)
	if len(r.pool) < keep+keep/2 {
		return
	}
	losses := make([]float64, len(r.pool))
	for at, c := range r.pool {
		losses[at] = r.lp.reducedCost(c) / c.cost
	}
	slices.Sort(losses)
	cut := max(losses[keep-1], 1e-6)
	r.pool = slices.DeleteFunc(r.pool, func(c *column) bool { return r.lp.reducedCost(c)/c.cost > cut })
}
