package expander

import (
	"cmp"
	"slices"

	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander/internal/pack"
)

// open buys the solver's nodes. Each goes to the smallest of the equal pools
// that suit its pods.
func (d *draft) open(fills []pack.Fill) {
	// Until a node is bought, the room in the pool that the solver chose stays its own.
	booked := make([]int, len(d.offers))
	choices := make([][]int, len(fills))
	order := make([]int, len(fills))
	for i, fill := range fills {
		booked[fill.Bin] += fill.Count
		choices[i], order[i] = d.suitableEquals(fill), i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(len(choices[i]), len(choices[j])) })
	for _, i := range order {
		for range fills[i].Count {
			booked[fills[i].Bin]--
			host := d.Buy(d.smallest(choices[i], booked)).Host
			for _, share := range fills[i].Holds {
				d.items[share.Item].seats = append(d.items[share.Item].seats, seat{host, share.Count})
			}
		}
	}
}

func (d *draft) suitableEquals(fill pack.Fill) []int {
	equals := d.offers[fill.Bin].equals
	if len(equals) == 1 {
		return equals
	}
	load := make([]int64, len(d.offers[fill.Bin].mold.Room()))
	for _, share := range fill.Holds {
		for i, need := range d.items[share.Item].want.Demand.Need() {
			load[i] += need * int64(share.Count)
		}
	}
	return slices.DeleteFunc(slices.Clone(equals), func(offer int) bool {
		return fit.Lacking(d.offers[offer].mold.Room(), load) >= 0 || !d.sameQuotas(offer, fill.Bin) ||
			slices.ContainsFunc(fill.Holds, func(share pack.Share) bool {
				_, allowed := slices.BinarySearch(d.items[share.Item].offers, offer)
				return !allowed
			})
	})
}

func (e *Expander) sameQuotas(i, j int) bool {
	return !slices.ContainsFunc(e.quotas, func(q quota) bool { return q.perNode[i] != q.perNode[j] })
}

func (e *Expander) smallest(choices, booked []int) *Offer {
	var smallest *Offer
	for _, i := range choices {
		if o := e.offers[i]; o.Room > booked[i] && (smallest == nil || o.Size < smallest.Size) {
			smallest = o
		}
	}
	return smallest
}
