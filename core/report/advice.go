package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/core/suggest"
)

// AdviceJSON writes the whole advice.
func AdviceJSON(w io.Writer, a *suggest.Advice) error { return newEncoder(w).Encode(a) }

// AdviceYAML writes the manifests, and all else as comments, so that the output
// can be saved and applied. The ranking comes last, where a terminal leaves it in view.
func AdviceYAML(w io.Writer, a *suggest.Advice) error {
	var out page
	for i, addition := range a.Additions {
		for _, pool := range addition.Pools {
			out.line("---")
			out.line("# Addition %d, derived from %s", i+1, pool.DerivedFrom)
			out.WriteString(pool.Manifest)
		}
	}
	if len(a.Additions) > 0 {
		out.line("")
	}
	for line := range strings.Lines(rankAdditions(a)) {
		out.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	return out.writeTo(w)
}

func rankAdditions(a *suggest.Advice) string {
	var out page
	out.input(a.Input)
	var rows [][]string
	cost, placed := a.HourlyCost, 0
	for i, addition := range a.Additions {
		name := addition.Pools[0].Name
		if more := len(addition.Pools) - 1; more > 0 {
			name += " and " + count(more, "more zone")
		}
		cost, placed = addition.HourlyCost, placed+addition.PodsPlaced
		rows = append(rows, []string{
			strconv.Itoa(i + 1), addition.InstanceType, addition.Arch, strconv.Itoa(addition.Nodes),
			fmt.Sprintf("%.0f", addition.MonthlySaving), strconv.Itoa(addition.PodsPlaced), usd(cost), name,
		})
	}
	out.section("Add these, each on top of the ones before",
		[]string{"", "TYPE", "ARCH", "NODES", "SAVES USD/MONTH", "PLACES PODS", "THEN USD/H", "MACHINESET"}, rows)
	out.section("Before you apply them", nil, column(a.Needs))
	out.section("Warnings", nil, cut(column(a.Warnings)))
	if len(rows) == 0 {
		out.line("No addition is worth making. The plan costs %s USD/h.", usd(cost))
		return out.String()
	}
	more := ""
	if placed > 0 {
		more = fmt.Sprintf(", with a place for %s", count(placed, "more pod"))
	}
	out.line("Planned cost: %s → %s USD/h (%+.0f USD a month)%s.", usd(a.HourlyCost), usd(cost), (cost-a.HourlyCost)*hoursPerMonth, more)
	return out.String()
}
