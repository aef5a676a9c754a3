// Package report shows plans to people and to programs.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/pricing"
)

// hoursPerMonth is a twelfth of a year, as in cloud price lists.
const hoursPerMonth = 730

// JSON writes the whole plan.
func JSON(w io.Writer, p *plan.Plan) error { return newEncoder(w).Encode(p) }

// Text writes the plan as tables for a terminal.
func Text(w io.Writer, p *plan.Plan) error {
	var out page
	out.input(p.Input)
	out.purchases(p)
	out.removals(p)
	out.evictions(p)
	out.unplaced("No place for", p.Unschedulable)
	out.unplaced("Nothing bought for", p.Deferred)
	out.staying(p)
	var warnings [][]string
	for _, warning := range p.Warnings {
		warnings = append(warnings, []string{warning})
	}
	out.section("Warnings", nil, cut(warnings))
	out.totals(p)
	_, err := io.WriteString(w, out.String())
	return err
}

func usd(hourly float64) string { return strconv.FormatFloat(hourly, 'f', 3, 64) }

// caveat says how far a price can be trusted, where that is not fully.
func caveat(price plan.Price) string {
	switch {
	case price.Origin == pricing.FromSize:
		return " (estimate from size)"
	case price.Estimate:
		return " (estimate)"
	case price.Approximate:
		return " (approximate)"
	}
	return ""
}

func (out *page) purchases(p *plan.Plan) {
	prices := map[string]plan.Price{}
	for _, pool := range p.Pools {
		prices[pool.Name] = pool.Price
	}
	var rows [][]string
	nodes, placed := 0, 0
	for _, g := range p.ScaleUp {
		var pods []*cluster.Pod
		for _, node := range g.Nodes {
			pods = append(pods, node.Pods...)
		}
		nodes, placed = nodes+len(g.Nodes), placed+len(pods)
		rows = append(rows, []string{
			g.Pool, cmp.Or(g.InstanceType, "-"), g.Arch, fmt.Sprintf("%d → %d", g.From, g.To),
			usd(g.HourlyCost) + caveat(prices[g.Pool]), nameWorkloads(pods),
		})
	}
	title := fmt.Sprintf("Buy %s for %s", count(nodes, "node"), count(placed, "pod"))
	out.section(title, []string{"POOL", "TYPE", "ARCH", "NODES", "USD/H", "FOR"}, rows)
}

func (out *page) removals(p *plan.Plan) {
	var rows [][]string
	for _, r := range p.ScaleDown {
		rows = append(rows, []string{r.Node, r.Pool, string(r.Reason), usd(r.HourlyCost), nameWorkloads(r.Pods)})
	}
	out.section("Remove "+count(len(rows), "node"), []string{"NODE", "POOL", "REASON", "USD/H", "MOVES"}, cut(rows))
}

func (out *page) evictions(p *plan.Plan) {
	var rows [][]string
	for _, e := range p.Evictions {
		rows = append(rows, []string{e.Pod, e.Node, e.Reason})
	}
	out.section("Evict "+count(len(rows), "pod"), []string{"POD", "NODE", "REASON"}, cut(rows))
}

func (out *page) unplaced(title string, pods []plan.Unplaced) {
	var rows [][]string
	for _, group := range groupUnplaced(pods) {
		rows = append(rows, []string{group.String(), group.reason})
	}
	out.section(title+" "+count(len(pods), "pod"), nil, cut(rows))
}

// staying gives each reason for which nodes stay, with one of them as its example.
func (out *page) staying(p *plan.Plan) {
	type group struct {
		example plan.NodeStatus
		nodes   int
	}
	var groups []group
	total := 0
	for _, node := range p.Nodes {
		if node.Stays.Reason == "" {
			continue
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.example.Stays.Reason == node.Stays.Reason })
		if i < 0 {
			i, groups = len(groups), append(groups, group{example: node})
		}
		groups[i].nodes++
		total++
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.nodes, a.nodes) })
	var rows [][]string
	for _, g := range groups {
		example := cmp.Or(g.example.Name, "a replica of "+g.example.Pool)
		if detail := g.example.Stays.Detail; detail != "" {
			example += ": " + detail
		}
		rows = append(rows, []string{string(g.example.Stays.Reason), strconv.Itoa(g.nodes), example})
	}
	out.section("Keep "+count(total, "node"), []string{"REASON", "NODES", "FOR EXAMPLE"}, rows)
}

func (out *page) totals(p *plan.Plan) {
	cost := p.HourlyCost
	if p.OnFreeRoom > 0 {
		out.line("Free room holds %s.", count(p.OnFreeRoom, "pending pod"))
	}
	if slices.ContainsFunc(p.Pools, func(pool plan.PoolStatus) bool { return pool.Price.Estimate && pool.Replicas > 0 }) {
		out.line("Some nodes' prices are estimates; `archscaler prices` shows which.")
	}
	if len(p.ScaleUp)+len(p.ScaleDown) == 0 {
		out.line("Nothing to buy or remove. The managed pools cost %s USD/h.", usd(cost.Before))
		return
	}
	out.line("Cost: %s → %s USD/h (%+.0f USD a month), %.1f%% above the lower bound of %s.",
		usd(cost.Before), usd(cost.After), (cost.After-cost.Before)*hoursPerMonth, 100*max(cost.Ratio()-1, 0), usd(cost.LowerBound))
}
