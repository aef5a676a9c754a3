package expander

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander/internal/pack"
)

// acceleratorLabel gives the type of a node's GPUs.
const acceleratorLabel = "cluster-api/accelerator"

// Totals are the sums that Limits bound.
type Totals struct {
	Nodes, Cores, MemoryGiB float64
	// GPUs is by type.
	GPUs       map[string]float64
	HourlyCost float64
}

// Count adds a node of this capacity, or with -1 takes it away. It leaves the
// cost alone.
func (t *Totals) Count(labels map[string]string, capacity corev1.ResourceList, nodes float64) {
	size := cluster.ResourcesOf(capacity)
	t.Nodes += nodes
	t.Cores += nodes * float64(size.MilliCPU) / 1000
	t.MemoryGiB += nodes * float64(size.Memory) / gib
	if kind := labels[acceleratorLabel]; kind != "" {
		if t.GPUs == nil {
			t.GPUs = map[string]float64{}
		}
		t.GPUs[kind] += nodes * float64(size.GPUs())
	}
}

// bound is one of the limits.
type bound struct {
	key string
	Range
	of func(Totals) float64
}

func (l Limits) ranges() []bound {
	var bounds []bound
	if l.Cores != nil {
		bounds = append(bounds, bound{"cores", *l.Cores, func(t Totals) float64 { return t.Cores }})
	}
	if l.Memory != nil {
		bounds = append(bounds, bound{"memory", *l.Memory, func(t Totals) float64 { return t.MemoryGiB }})
	}
	for _, gpus := range l.GPUs {
		key := fmt.Sprintf("gpus (%s)", gpus.Type)
		bounds = append(bounds, bound{key, gpus.Range, func(t Totals) float64 { return t.GPUs[gpus.Type] }})
	}
	return bounds
}

// Undercut names a minimum that going from one total to another would break,
// or is empty.
func (l Limits) Undercut(before, after Totals) string {
	for _, b := range l.ranges() {
		if left := b.of(after); left < float64(b.Min)-tolerance && left < b.of(before)-tolerance {
			return "resourceLimits." + b.key
		}
	}
	return ""
}

// Unmatched warns of GPU limits that bound no pool, and so would do nothing.
func (m Market) Unmatched() []string {
	var warnings []string
	for _, gpus := range m.Limits.GPUs {
		if !slices.ContainsFunc(m.Stock, func(s Stock) bool { return s.Node.Labels[acceleratorLabel] == gpus.Type }) {
			warnings = append(warnings, fmt.Sprintf(
				"resourceLimits.gpus: type %q limits nothing, as no managed pool gives its nodes the label %s=%s",
				gpus.Type, acceleratorLabel, gpus.Type))
		}
	}
	return warnings
}

// tolerance absorbs the rounding of sums of prices.
const tolerance = 1e-9

// quota is an upper limit, and how much of it is taken.
type quota struct {
	key       string
	max, used float64
	perNode   []float64 // for each offer
}

func quotasOf(market Market, offers []*Offer) []quota {
	var quotas []quota
	add := func(key string, limit float64, of func(Totals) float64) {
		q := quota{key: key, max: limit, used: of(market.Totals)}
		for _, o := range offers {
			one := Totals{HourlyCost: o.Pool.Price.Hourly}
			one.Count(o.Pool.Template.Labels, o.Pool.Template.Capacity, 1)
			q.perNode = append(q.perNode, of(one))
		}
		quotas = append(quotas, q)
	}
	if limit := market.Limits.MaxNodesTotal; limit > 0 {
		add("maxNodesTotal", float64(limit), func(t Totals) float64 { return t.Nodes })
	}
	if limit := market.Limits.MaxHourlyCost; limit > 0 {
		add("maxHourlyCost", limit, func(t Totals) float64 { return t.HourlyCost })
	}
	for _, b := range market.Limits.ranges() {
		if b.Max != nil {
			add(b.key, float64(*b.Max), b.of)
		}
	}
	return quotas
}

func (q *quota) free() float64 { return max(q.max-q.used, 0) + tolerance }

// overQuota returns a limit that one more node of the offer would break, or nil.
func (e *Expander) overQuota(o *Offer) *quota {
	for i := range e.quotas {
		if q := &e.quotas[i]; q.perNode[o.index] > q.free() {
			return q
		}
	}
	return nil
}

// LimitsAgainst returns the keys of the limits that stop pools from growing for a demand.
func (e *Expander) LimitsAgainst(d fit.Demand) []string {
	var keys []string
	for _, o := range e.offers {
		if q := e.overQuota(o); q != nil && o.Room > 0 && d.Relaxed().Admits(o.mold) == fit.Fits {
			keys = append(keys, q.key)
		}
	}
	return keys
}

func (e *Expander) packLimits() []pack.Limit {
	var limits []pack.Limit
	for i := range e.quotas {
		limits = append(limits, pack.Limit{PerBin: e.quotas[i].perNode, Total: e.quotas[i].free()})
	}
	return limits
}
