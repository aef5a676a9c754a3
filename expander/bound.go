package expander

import (
	"math"
	"slices"

	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander/internal/pack"
)

// LowerBound returns an hourly price that no purchase can undercut which places
// these pods, given the free room of some hosts, in ascending order. Only
// requirements count, so the bound holds for any treatment of preferences.
func (e *Expander) LowerBound(requests []Request, spare []fit.Host) float64 {
	whole := pack.Problem{Bins: make([]pack.Bin, len(e.offers))}
	for i, o := range e.offers {
		whole.Bins[i] = pack.Bin{Room: nonNegative(o.mold.Room()), Cost: o.Pool.Price.Hourly, Max: math.MaxInt32}
	}
	// No class can put more on free room than if it had it all to itself.
	overflow := pack.Problem{Bins: whole.Bins}
	for _, request := range requests {
		d := request.Demand.Relaxed()
		item := pack.Item{Need: d.Need(), Count: len(request.Pods)}
		item.Bins = e.filter(func(o *Offer) bool { return d.Admits(o.mold) == fit.Fits })
		if len(item.Bins) == 0 {
			continue
		}
		if !d.Related() {
			item.PerBin = d.PerHost()
		}
		whole.Items = append(whole.Items, item)
		if item.Count -= e.absorbs(d, item.Count, spare); item.Count > 0 {
			overflow.Items = append(overflow.Items, item)
		}
	}
	return max(pack.LowerBound(overflow), e.shortfallBound(whole, spare))
}

func (e *Expander) absorbs(d fit.Demand, count int, spare []fit.Host) int {
	if hosts, pinned := e.sim.Pinned(d); pinned {
		spare = slices.DeleteFunc(hosts, func(h fit.Host) bool {
			_, found := slices.BinarySearch(spare, h)
			return !found
		})
	}
	held := 0
	for _, h := range spare {
		if fit.Lacking(e.sim.Free(h), d.Need()) >= 0 || d.Suits(e.sim.MoldOf(h)) != fit.Fits {
			continue
		}
		if held += fit.Holds(e.sim.Free(h), d.Need()); held >= count {
			return count
		}
	}
	return held
}

// shortfallBound prices what all free room together lacks of each resource at
// the best rate on offer.
func (e *Expander) shortfallBound(p pack.Problem, spare []fit.Host) float64 {
	if len(p.Items) == 0 {
		return 0
	}
	bound := 0.0
	for resource := range p.Items[0].Need {
		short, rate := 0.0, math.Inf(1)
		for _, item := range p.Items {
			short += float64(item.Need[resource]) * float64(item.Count)
		}
		for _, h := range spare {
			short -= float64(max(e.sim.Free(h)[resource], 0))
		}
		for _, bin := range p.Bins {
			if bin.Room[resource] > 0 {
				rate = min(rate, bin.Cost/float64(bin.Room[resource]))
			}
		}
		if short > 0 {
			bound = max(bound, short*rate)
		}
	}
	return bound
}

// Rate returns the least score for a unit of Size among the offers that pass
// and admit the demand, or infinity. It tells roughly what a pod is worth.
func (e *Expander) Rate(d fit.Demand, pass func(*Offer) bool) float64 {
	rate := math.Inf(1)
	for _, i := range e.onSale(d, Terms{Buy: pass}) {
		rate = min(rate, e.offers[i].Score/Size(e.offers[i].Node.Allocatable))
	}
	return rate
}
