package expander

import (
	"fmt"
	"maps"
	"strings"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
)

// Rates, in USD per hour, at which capacity is turned into one number. They are
// the same for all pools, so that size can be weighed against price.
const (
	cpuRate = 0.033
	gibRate = 0.004
	gpuRate = 0.5
	gib     = 1 << 30
)

// Size is the worth of some resources at fixed rates, in USD per hour.
func Size(r cluster.Resources) float64 {
	return cpuRate*float64(r.MilliCPU)/1000 + gibRate*float64(r.Memory)/gib + gpuRate*float64(r.GPUs())
}

// Score ranks one node of a pool. Lower is better.
func (o Options) Score(pool *nodepools.Pool, architectures arch.Options) float64 {
	size := Size(cluster.ResourcesOf(pool.Template.Capacity))
	cost := o.Weights.Price*pool.Price.Hourly + o.Weights.Utilization*size
	return tamed(cost) / tamed(pool.Options.Weight*architectures.PerformanceOf(pool.Template.Arch))
}

// tamed keeps extreme weights from making a score, or a sum of scores, zero or infinite.
func tamed(x float64) float64 { return min(max(x, 1e-12), 1e12) }

// groupEquals links the offers that differ in nothing but their zone.
func groupEquals(offers []*Offer) {
	type kind struct {
		instanceType string
		spot         bool
		price, score float64
		tier         int
		marks        string
	}
	kinds, members := make([]kind, len(offers)), map[kind][]int{}
	for i, o := range offers {
		labels := maps.Clone(o.Pool.NodeLabels)
		maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/zone-id") })
		kinds[i] = kind{
			o.Pool.Offer.InstanceType, o.Pool.Offer.Spot, o.Pool.Price.Hourly, o.Score, o.Pool.Options.Priority,
			fmt.Sprint(labels, o.Pool.Template.Taints),
		}
		members[kinds[i]] = append(members[kinds[i]], i)
	}
	for i, o := range offers {
		o.equals = members[kinds[i]]
	}
}
