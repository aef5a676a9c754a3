package nodepools

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/archscaler/archscaler/pricing"
)

const (
	// unboundedMax is the maximum that Settings.AllPools gives a pool without one.
	unboundedMax = 1000

	ownPrefix      = "archscaler.io/"
	capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"
)

// Resolve returns the managed pools, sorted by ID, and what to pass as
// Seen.Learned next time. It changes none of its arguments, but its results
// share memory with them and must not be changed either.
func Resolve(declared []*Declared, s Settings, catalog *pricing.Catalog, seen Seen) (pools []*Pool, learned map[ID]Learned, warnings []string) {
	learned = map[ID]Learned{}
	var all []evidence
	for _, d := range managed(declared, s.AllPools) {
		e := evidence{Declared: d, typed: catalog.Shape(d.Offer)}
		if e.node, e.nodeSource = seen.learn(d); e.nodeSource != "" {
			learned[d.ID] = e.node
			if s.Reserved == (Reserved{}) && e.node.revealsAuto() {
				s.Reserved.Auto = true
			}
		}
		all = append(all, e)
	}
	for i := range all {
		pool, problems := all[i].resolve(s, catalog)
		if pool != nil {
			pools = append(pools, pool)
		}
		for _, problem := range problems {
			warnings = append(warnings, fmt.Sprintf("pool %s: %s", all[i].Name, problem))
		}
	}
	return pools, learned, warnings
}

func managed(declared []*Declared, all bool) []*Declared {
	list := make([]*Declared, 0, len(declared))
	for _, d := range declared {
		switch {
		case d.Bounds.Max > 0:
			list = append(list, d)
		case all:
			bounded := *d
			bounded.Bounds = Bounds{Max: max(unboundedMax, d.Replicas)}
			list = append(list, &bounded)
		}
	}
	slices.SortFunc(list, func(a, b *Declared) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// resolve returns no pool if the size of its machines is unknown.
func (e *evidence) resolve(s Settings, catalog *pricing.Catalog) (*Pool, []string) {
	p := &Pool{Declared: e.Declared}
	shape := e.shape(&p.Sources)
	if shape.CPU == 0 || shape.MemoryMiB == 0 {
		return nil, append(slices.Clone(e.Problems), fmt.Sprintf(
			"left out, as the size of instance type %q is unknown: annotate the pool with %scpu and %smemory",
			e.Offer.InstanceType, capacityPrefix, capacityPrefix))
	}
	p.Template = e.template(shape, s)
	p.Sources.Allocatable = cmp.Or(e.nodeSource, p.Sources.Capacity)
	p.Price = catalog.Price(e.Offer, shape, s.Pricing)
	p.Sources.Price = Source(p.Price.Origin)
	p.resolveOptions(s)
	if e.GrowOnly {
		p.Options.ScaleDown, p.Sources.ScaleDown = false, FromProvider
		p.Options.Consolidate, p.Sources.Consolidate = false, FromProvider
	}
	p.priceMachines(shape, catalog, s.Pricing)
	return p, slices.Concat(e.Problems, e.doubts(shape, p.Sources))
}

// priceMachines gives a machine from before an edit of the template the price
// of what it really is: the pool's own price is for the present type.
func (p *Pool) priceMachines(shape pricing.Shape, catalog *pricing.Catalog, opts pricing.Options) {
	p.MachinePrices = make([]pricing.Price, len(p.Machines))
	for i := range p.Machines {
		offer := p.Machines[i].Offer
		if offer.InstanceType == "" || !differs(offer.InstanceType, p.Offer.InstanceType) && offer.Spot == p.Offer.Spot {
			p.MachinePrices[i] = p.Price
			continue
		}
		size := catalog.Shape(offer)
		if size.CPU == 0 {
			size = shape
		}
		p.MachinePrices[i] = catalog.Price(offer, size, opts)
	}
}
