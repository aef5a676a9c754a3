package pack

// fractional is the knapsack in which things may be split, over the lead
// dimensions: a simplex method with three rows and bounded variables. Its duals
// are the rates at which this bin's room is worth value.
type fractional struct {
	choices []choice
	inverse [3]lead // of the basis, row by row
	basis   [3]int  // a choice, or noChoice for a dimension's slack
	x       [3]float64
	rates   lead
}

const noChoice = -1

// solve sets each choice's amount, and returns how many scans it took.
func (f *fractional) solve(choices []choice, room lead) (scans int) {
	// Rows are scaled to the room, so that one tolerance suits them all.
	*f = fractional{choices: choices, basis: [3]int{noChoice, noChoice, noChoice}}
	f.inverse = [3]lead{{a: 1 / (room.a + 1)}, {b: 1 / (room.b + 1)}, {c: 1 / (room.c + 1)}}
	for row := range f.x {
		f.x[row] = f.inverse[row].dot(room)
	}
	for scans < 12+2*len(choices) && f.iterate(room) {
		scans++
	}
	for row, at := range f.basis {
		if at != noChoice {
			choices[at].amount = f.x[row]
		}
	}
	f.rates = lead{max(0, f.rates.a), max(0, f.rates.b), max(0, f.rates.c)}
	return scans + 1
}

func (f *fractional) iterate(room lead) bool {
	tolerance := -mul(1e-9, f.rates.dot(room))
	for _, slack := range [...]lead{{a: room.a + 1}, {b: room.b + 1}, {c: room.c + 1}} {
		if reduced := f.rates.dot(slack); reduced < tolerance {
			return f.enter(noChoice, slack, -reduced, infinity)
		}
	}
	best, bestGain, bestValue := noChoice, 1e-7, 1.0
	for at := range f.choices {
		c := &f.choices[at]
		gain := c.value - f.rates.dot(c.lead)
		if c.amount > 0 {
			gain = -gain
		}
		if mul(gain, bestValue) > mul(bestGain, c.value) && c.left > 0 {
			best, bestGain, bestValue = at, gain, c.value
		}
	}
	if best == noChoice {
		return false
	}
	c := &f.choices[best]
	return f.enter(best, c.lead, c.value-f.rates.dot(c.lead), float64(c.left))
}

// enter moves a variable away from its bound, until it or a basic one meets another.
func (f *fractional) enter(at int, need lead, gain, most float64) bool {
	from, sign := 0.0, 1.0
	if gain < 0 {
		from, sign = most, -1
	}
	var step [3]float64
	out, distance, outAmount := -1, most, 0.0
	for row, basic := range f.basis {
		step[row] = f.inverse[row].dot(need)
		switch d := mul(sign, step[row]); {
		case d > 1e-9 && f.x[row] < mul(distance, d):
			out, distance, outAmount = row, f.x[row]/d, 0
		case d < -1e-9 && basic != noChoice:
			if top := float64(f.choices[basic].left); (f.x[row]-top)/d < distance {
				out, distance, outAmount = row, (f.x[row]-top)/d, top
			}
		}
	}
	if distance == infinity {
		return false
	}
	addScaled(f.x[:], mul(-sign, distance), step[:])
	if out < 0 {
		f.choices[at].amount = most - from
		return true
	}
	if leaving := f.basis[out]; leaving != noChoice {
		f.choices[leaving].amount = outAmount
	}
	pivot := lead{}.plus(1/step[out], f.inverse[out])
	for row := range f.inverse {
		f.inverse[row] = f.inverse[row].plus(-step[row], pivot)
	}
	f.inverse[out], f.basis[out], f.x[out] = pivot, at, from+mul(sign, distance)
	f.rates = f.rates.plus(gain, pivot)
	return true
}
