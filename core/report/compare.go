package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/archscaler/archscaler/core/plan"
)

// Comparison is the plans for one input under two configs.
type Comparison struct {
	Current  *plan.Plan `json:"current"`
	Compared *plan.Plan `json:"compared"`
}

// ComparisonJSON writes both plans whole.
func ComparisonJSON(w io.Writer, c Comparison) error { return newEncoder(w).Encode(c) }

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}

// ComparisonText writes the plans side by side.
func ComparisonText(w io.Writer, c Comparison) error {
	var out page
	out.input(c.Current.Input)
	a, b := forecastOf(c.Current), forecastOf(c.Compared)
	header := []string{"CURRENT", "COMPARED", "CHANGE"}

	names := maps.Clone(a.pools)
	maps.Copy(names, b.pools)
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if x, y := a.pools[name].nodesAfter, b.pools[name].nodesAfter; x+y > 0 {
			rows = append(rows, versus(name, "%.0f", float64(x), float64(y)))
		}
	}
	out.section("Nodes after the plan", append([]string{"POOL"}, header...), rows)

	figure := func(name, format string, of func(*plan.Plan, forecast) float64) []string {
		return versus(name, format, of(c.Current, a), of(c.Compared, b))
	}
	out.section("Totals", append([]string{""}, header...), [][]string{
		figure("Nodes bought", "%.0f", func(_ *plan.Plan, f forecast) float64 { return float64(f.bought) }),
		figure("Nodes removed", "%.0f", func(p *plan.Plan, _ forecast) float64 { return float64(len(p.ScaleDown)) }),
		figure("Pods moved", "%.0f", func(_ *plan.Plan, f forecast) float64 { return float64(f.moved) }),
		figure("Pods left pending", "%.0f", func(p *plan.Plan, _ forecast) float64 { return float64(len(p.Unschedulable) + len(p.Deferred)) }),
		figure("CPU requested, %", "%.1f", func(_ *plan.Plan, f forecast) float64 { return 100 * f.cpu.share() }),
		figure("Memory requested, %", "%.1f", func(_ *plan.Plan, f forecast) float64 { return 100 * f.memory.share() }),
		figure("Lower bound, USD/h", "%.3f", func(p *plan.Plan, _ forecast) float64 { return p.HourlyCost.LowerBound }),
		figure("Cost, USD/h", "%.3f", func(p *plan.Plan, _ forecast) float64 { return p.HourlyCost.After }),
		figure("Cost, USD a month", "%.0f", func(p *plan.Plan, _ forecast) float64 { return p.HourlyCost.After * hoursPerMonth }),
	})
	out.section("Warnings", nil, cut(column(c.Current.Warnings)))
	out.section("Warnings with the compared config only", nil, cut(column(slices.DeleteFunc(slices.Clone(c.Compared.Warnings),
		func(warning string) bool { return slices.Contains(c.Current.Warnings, warning) }))))
	return out.writeTo(w)
}

func versus(name, format string, a, b float64) []string {
	row := []string{name, fmt.Sprintf(format, a), fmt.Sprintf(format, b), "="}
	if row[1] != row[2] {
		row[3] = fmt.Sprintf("%+"+format[1:], b-a)
	}
	return row
}
