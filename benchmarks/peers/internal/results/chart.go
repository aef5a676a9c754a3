package results

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
)

//go:embed chart.svg.tmpl
var chartText string

var chartTemplate = template.Must(template.New("chart").Parse(chartText))

// The chart's measures, in pixels.
const (
	headHeight = 84
	rowHeight  = 50
	footHeight = 30
	timeWidth  = 250
	costWidth  = 170
)

type chart struct {
	Height, GridEnd int
	Ticks           []mark
	Rows            []chartRow
}

type chartRow struct {
	Row
	Y               int
	Times, Costs    [2]mark // archscaler's, then Karpenter's
	Speedup, Saving string
}

// mark is a label at a distance from the left edge of its panel.
type mark struct {
	X     int
	Label string
}

// Chart draws times as dots on a logarithmic axis, and costs as bars from zero.
func (t Table) Chart() ([]byte, error) {
	c, axis := chart{GridEnd: headHeight + rowHeight*len(t)}, t.timeAxis()
	c.Height, c.Ticks = c.GridEnd+footHeight, axis.ticks()
	for i, r := range slices.SortedStableFunc(slices.Values(t), func(a, b Row) int { return cmp.Compare(a.Pods, b.Pods) }) {
		row := chartRow{Row: r, Y: headHeight + rowHeight*i, Speedup: fmt.Sprintf("%.0f×", r.speedup()), Saving: "n/a"}
		if r.speedup() < 10 {
			row.Speedup = fmt.Sprintf("%.1f×", r.speedup())
		}
		if r.comparable() {
			row.Saving = fmt.Sprintf("%.1f%%", r.saving())
		}
		dearest := max(r.Archscaler.HourlyCost, r.Karpenter.HourlyCost, math.SmallestNonzeroFloat64)
		for side, run := range []Run{r.Archscaler, r.Karpenter} {
			row.Times[side] = mark{axis.at(run.Seconds), run.duration()}
			row.Costs[side] = mark{int(math.Round(costWidth * run.HourlyCost / dearest)), fmt.Sprintf("%.2f", run.HourlyCost)}
		}
		c.Rows = append(c.Rows, row)
	}
	var out bytes.Buffer
	err := chartTemplate.Execute(&out, c)
	return out.Bytes(), err
}

// timeAxis runs between two powers of ten.
type timeAxis struct{ low, high float64 }

func (t Table) timeAxis() timeAxis {
	a := timeAxis{low: -3, high: 0}
	for _, r := range t {
		a.low = min(a.low, math.Floor(math.Log10(min(r.Archscaler.Seconds, r.Karpenter.Seconds))))
		a.high = max(a.high, math.Ceil(math.Log10(max(r.Archscaler.Seconds, r.Karpenter.Seconds))))
	}
	return a
}

func (a timeAxis) at(seconds float64) int {
	return int(math.Round(timeWidth * (math.Log10(seconds) - a.low) / (a.high - a.low)))
}

func (a timeAxis) ticks() (ticks []mark) {
	for power := 2 * math.Ceil(a.low/2); power <= a.high; power += 2 {
		seconds := math.Pow(10, power)
		ticks = append(ticks, mark{a.at(seconds), Run{Seconds: seconds}.duration()})
	}
	return ticks
}
