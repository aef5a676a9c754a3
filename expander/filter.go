package expander

import (
	"encoding/binary"
	"slices"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

// Demand returns the demand of a class's pending pods.
//
// An image that says nothing of its architecture is often built for one only,
// so such pods keep to the assumed ones, and to any that they prefer. They go
// elsewhere only if no pool of those could ever hold them.
func (e *Expander) Demand(class *cluster.Class) fit.Demand {
	d := e.sim.Demand(class)
	if class.Arch != 0 {
		d.Arch = class.Arch
		return d
	}
	d.Arch = e.assume
	for _, preferred := range class.PreferredNodes {
		d.Arch |= preferred.Arch
	}
	if !e.couldHold(d) {
		d.Arch = 0
	}
	return d
}

// DemandToMove returns the demand of a class's pods on a host that they are to
// leave. They keep its architecture unless they are known to run on others, and
// keep those of their preferences that it meets.
func (e *Expander) DemandToMove(class *cluster.Class, from fit.Host) fit.Demand {
	d := e.sim.Demand(class)
	if d.Arch = class.Arch; d.Arch == 0 {
		d.Arch = e.sim.Node(from).Arch
	}
	if e.options.Preferences == Ignore || !d.Prefers() {
		return d
	}
	defer e.sim.Rollback(e.sim.Mark())
	e.sim.Take(d, from, 1)
	return d.Insist(func(stricter fit.Demand) bool { return e.sim.Honours(stricter, from) })
}

// couldHold reports whether a pool's node admits the pod, be the pool on sale or not.
func (e *Expander) couldHold(d fit.Demand) bool {
	return slices.ContainsFunc(e.offers, func(o *Offer) bool { return d.Admits(o.mold) == fit.Fits })
}

// Strays returns the offers of other architectures than the demand's whose
// nodes the scheduler would put its pods on, knowing nothing of images.
func (e *Expander) Strays(d fit.Demand) []*Offer {
	var strays []*Offer
	planned := d.Arch
	d = d.Relaxed()
	d.Arch = arch.Any &^ planned
	for _, o := range e.offers {
		if planned != 0 && d.Arch.Overlaps(o.Node.Arch) && d.Admits(o.mold) == fit.Fits {
			strays = append(strays, o)
		}
	}
	return strays
}

// onSale lists the offers from which a node for the demand can be bought now.
// The list is shared and must not be changed.
func (e *Expander) onSale(d fit.Demand, terms Terms) []int {
	if terms.Buy == nil {
		return nil
	}
	return e.filter(func(o *Offer) bool {
		return o.Room > 0 && d.Admits(o.mold) == fit.Fits && e.overQuota(o) == nil && !o.misfits(d) && terms.Buy(o)
	})
}

func (o *Offer) misfits(d fit.Demand) bool { return slices.Contains(o.Misfits, d.Class().Slot) }

// filter returns the shared list of the offers that pass, found by their bitset.
func (e *Expander) filter(pass func(*Offer) bool) []int {
	set := make([]byte, 0, 256)
	for chunk := range slices.Chunk(e.offers, 64) {
		var word uint64
		for bit, o := range chunk {
			if pass(o) {
				word |= 1 << bit
			}
		}
		set = binary.LittleEndian.AppendUint64(set, word)
	}
	list, known := e.lists[string(set)]
	if !known {
		for i := range e.offers {
			if set[i/8]&(1<<(i%8)) != 0 {
				list = append(list, i)
			}
		}
		e.lists[string(set)] = list
	}
	return list
}

// topTier keeps the offers of the highest priority among these.
func (e *Expander) topTier(offers []int) []int {
	if len(offers) == 0 {
		return nil
	}
	tier := func(i int) int { return e.offers[i].Pool.Options.Priority }
	top, mixed := tier(offers[0]), false
	for _, i := range offers {
		mixed = mixed || tier(i) != top
		top = max(top, tier(i))
	}
	if !mixed {
		return offers
	}
	return slices.DeleteFunc(slices.Clone(offers), func(i int) bool { return tier(i) < top })
}
