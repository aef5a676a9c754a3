package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/archscaler/archscaler/core/plan"
)

//go:embed page.html
var pageMarkup string

//go:embed page.css
var pageStyle string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(pageStyle) },
		"monthly": dollarsAMonth,
		"hourly":  usd,
		"percent": percent,
		"count":   count,
		"text":    Printable,
	}).Parse(pageMarkup))
})

// HTML writes the plan as one page that loads nothing and runs no script.
func HTML(w io.Writer, p *plan.Plan, now time.Time) error {
	return pageTemplate().Execute(w, newSheet(p, now))
}

// sheet is what the page shows. Money is USD per hour.
type sheet struct {
	Time              string
	Headline, Summary string
	Cost              plan.Cost
	// Most is the cost that fills a bar, and MostByPool that for a pool's.
	Most, MostByPool float64
	Total            costRow
	Architectures    []costRow
	Pools            []costRow
	// UnusedPools counts those with no nodes, before or after.
	UnusedPools int
	CPU, Memory float64
	Fleet       []fleetRow
	// Dense asks for small tiles.
	Dense     bool
	Obstacles []obstacle
	Limits    []string
	Pending   []pendingRow
	Warnings  []string
	Input     []string
}

type costRow struct {
	Name, Arch, Type, PriceOrigin string
	NodesBefore, NodesAfter       int
	Before, After                 float64
}

type pendingRow struct {
	Workload, Reason string
	Pods             int
}

// denseAbove is the number of large tiles that fill a screen.
const denseAbove = 400

func newSheet(p *plan.Plan, now time.Time) *sheet {
	f := forecastOf(p)
	s := &sheet{
		Time: now.UTC().Format("2 January 2006, 15:04 UTC"), Cost: p.HourlyCost, Most: max(p.HourlyCost.Before, p.HourlyCost.After),
		CPU: f.cpu.share(), Memory: f.memory.share(), Fleet: fleetOf(p), Dense: len(p.Nodes)+f.bought > denseAbove,
		Obstacles: obstaclesOf(p), Limits: limitsOf(p, f), Warnings: p.Warnings, Input: describeInput(p.Input),
	}
	s.Headline, s.Summary = headline(p), summary(p, f)
	s.addUpPools(p, f)
	for _, group := range groupUnplaced(slices.Concat(p.Unschedulable, p.Deferred)) {
		s.Pending = append(s.Pending, pendingRow{group.workload.String(), group.reason, group.pods})
	}
	return s
}

func (s *sheet) addUpPools(p *plan.Plan, f forecast) {
	row := func(name string, c change) costRow {
		return costRow{Name: name, NodesBefore: c.nodesBefore, NodesAfter: c.nodesAfter, Before: c.before, After: c.after}
	}
	var total change
	byArch := map[string]change{}
	for _, pool := range p.Pools {
		c := f.pools[pool.Name]
		if c.nodesBefore+c.nodesAfter == 0 {
			s.UnusedPools++
			continue
		}
		r := row(pool.Name, c)
		r.Arch, r.Type, r.PriceOrigin = pool.Arch, pool.InstanceType, origin(pool)
		if pool.Spot {
			r.Type += ", spot"
		}
		s.Pools, s.MostByPool = append(s.Pools, r), max(s.MostByPool, c.before, c.after)
		total, byArch[pool.Arch] = total.plus(c), byArch[pool.Arch].plus(c)
	}
	slices.SortStableFunc(s.Pools, func(a, b costRow) int { return cmp.Compare(max(b.Before, b.After), max(a.Before, a.After)) })
	for _, name := range slices.Sorted(maps.Keys(byArch)) {
		s.Architectures = append(s.Architectures, row(name, byArch[name]))
	}
	s.Total = row("", total)
}

func headline(p *plan.Plan) string {
	switch cost := p.HourlyCost; {
	case len(p.Pools) == 0:
		return "No pool is managed"
	case cost.After < cost.Before:
		return fmt.Sprintf("This plan saves %s a month, %.0f%% of the bill", dollarsAMonth(cost.Before-cost.After), 100*(1-cost.After/cost.Before))
	case cost.After > cost.Before:
		return fmt.Sprintf("Room for the pending pods costs %s a month", dollarsAMonth(cost.After-cost.Before))
	}
	return fmt.Sprintf("The bill stays at %s a month", dollarsAMonth(p.HourlyCost.Before))
}

func summary(p *plan.Plan, f forecast) string {
	if len(p.Pools) == 0 {
		return "With --all-pools, archscaler plans as if every pool were managed."
	}
	text := fmt.Sprintf("It buys %s, removes %d and moves %s.", count(f.bought, "node"), len(p.ScaleDown), count(f.moved, "running pod"))
	if left := len(p.Unschedulable) + len(p.Deferred); left > 0 {
		text += fmt.Sprintf(" It leaves %s pending.", count(left, "pod"))
	}
	if slices.ContainsFunc(p.Pools, func(pool plan.PoolStatus) bool { return pool.Price.Estimate && f.pools[pool.Name] != change{} }) {
		text += " Some prices are estimates."
	}
	return text
}

// dollarsAMonth gives an hourly cost in whole dollars a month, such as $12,345.
func dollarsAMonth(hourly float64) string {
	digits := strconv.FormatFloat(math.Abs(hourly)*hoursPerMonth, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return "$" + digits
}

// percent is cut to 100, since it sizes bars.
func percent(part, whole float64) int {
	if whole <= 0 {
		return 0
	}
	return int(math.Round(100 * min(part/whole, 1)))
}
