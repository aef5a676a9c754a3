package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
)

// Pool writes a pool's template, price and options, each with its source.
func Pool(w io.Writer, a *plan.PoolAccount) error {
	var out page
	out.section("Pool "+a.Declared.Name, nil, poolFacts(a))
	if pool := a.Pool; pool != nil {
		out.section("A new node", []string{"WHAT", "FROM", "VALUE"}, templateRows(a))
		out.section("Options", []string{"OPTION", "FROM", "VALUE"}, optionRows(pool))
		var labels [][]string
		for _, key := range slices.Sorted(maps.Keys(pool.Template.Labels)) {
			labels = append(labels, []string{key + "=" + pool.Template.Labels[key]})
		}
		out.section("Labels of a new node", nil, labels)
	}
	out.section("Warnings", nil, column(a.Warnings))
	return out.writeTo(w)
}

func column(cells []string) (rows [][]string) {
	for _, cell := range cells {
		rows = append(rows, []string{cell})
	}
	return rows
}

func poolFacts(a *plan.PoolAccount) [][]string {
	d := a.Declared
	market, bounds := "on demand", "none"
	if d.Offer.Spot {
		market = "spot"
	}
	if d.Bounds.Max > 0 {
		bounds = fmt.Sprintf("%d to %d", d.Bounds.Min, d.Bounds.Max)
	}
	var taints []string
	for _, taint := range d.Taints {
		taints = append(taints, taint.ToString())
	}
	rows := [][]string{
		{"Object", string(d.ID)},
		{"Platform", cmp.Or(d.Offer.Provider, "not known")},
		{"Type", cmp.Or(d.Offer.InstanceType, "none")},
		{"Zone", cmp.Or(d.Offer.Zone, "none")},
		{"Market", market},
		{"Replicas", fmt.Sprint(d.Replicas)},
		{"Bounds", bounds},
		{"Taints", cmp.Or(strings.Join(taints, ", "), "none")},
	}
	if h := d.Hints; h.CPU+h.MemoryMiB+h.GPUs > 0 {
		rows = append(rows, []string{"Annotated as", fmt.Sprintf("%d vCPU, %d MiB, %d GPUs", h.CPU, h.MemoryMiB, h.GPUs)})
	}
	return append(rows, []string{"Plan", describePoolFate(a)})
}

func describePoolFate(a *plan.PoolAccount) string {
	switch {
	case !a.Managed:
		return "none: a pool with no bounds is not managed; --all-pools plans as if it were"
	case a.Pool == nil:
		return "none: the size of its machines is unknown"
	}
	text := fmt.Sprintf("buys %s and removes %d", count(a.Bought, "node"), a.Removed)
	if a.Bar != "" {
		text += "; the pool " + a.Bar
	}
	return text
}

func templateRows(a *plan.PoolAccount) [][]string {
	pool, from := a.Pool, a.Pool.Sources
	allocatable := string(from.Allocatable)
	if from.Allocatable != nodepools.FromNode && from.Allocatable != nodepools.FromRememberedNode {
		allocatable = "capacity, less what is reserved"
	}
	return [][]string{
		{"Architecture", string(from.Arch), pool.Template.Arch.String()},
		{"Capacity", string(from.Capacity), describeRequests(cluster.ResourcesOf(pool.Template.Capacity))},
		{"Allocatable", allocatable, describeRequests(cluster.ResourcesOf(pool.Template.Allocatable))},
		{"Price", origin(plan.PoolStatus{Pool: pool, Price: plan.Price(pool.Price)}), exact(pool.Price.Hourly) + " USD/h"},
		{"Score", "price, size and weights", exact(a.Score)},
	}
}

func optionRows(pool *nodepools.Pool) [][]string {
	o, from := pool.Options, pool.Sources
	return [][]string{
		option("weight", from.Weight, o.Weight),
		option("priority", from.Priority, o.Priority),
		option("paused", from.Paused, o.Paused),
		option("maxNodeProvisionTime", from.MaxNodeProvisionTime, o.MaxNodeProvisionTime),
		option("scaleDown.enabled", from.ScaleDown, o.ScaleDown),
		option("scaleDown.unneededTime", from.UnneededTime, o.UnneededTime),
		option("scaleDown.unreadyTime", from.UnreadyTime, o.UnreadyTime),
		option("scaleDown.utilizationThreshold", from.UtilizationThreshold, o.UtilizationThreshold),
		option("scaleDown.gpuUtilizationThreshold", from.GPUUtilizationThreshold, o.GPUUtilizationThreshold),
		option("consolidation.enabled", from.Consolidate, o.Consolidate),
	}
}

func option[T any](name string, from nodepools.Source, value T) []string {
	return []string{name, string(from), fmt.Sprint(value)}
}
