package expander

import (
	"slices"

	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander/internal/pack"
)

// maxDrafts bounds how often one round asks for fewer pods and starts again.
const maxDrafts = 3

// draft is one try at a round. Pods that free room cannot take become items of
// a packing problem, which knows resources and who may share a node, but not
// zones. So each step is written down, and checked again on the real nodes.
type draft struct {
	*Expander
	terms Terms
	steps []step
	items []item
}

// step puts pods on a host, or on the nodes that are bought for an item.
type step struct {
	want  *want
	host  fit.Host
	item  int // or noItem
	count int
}

const noItem = -1

// item is pods of one want that need new nodes from some offers.
type item struct {
	want   *want
	offers []int
	count  int
	seats  []seat
}

// mix is one round: it fills free room, and buys the best mix for the rest.
func (e *Expander) mix(wants []*want, terms Terms) {
	asks := make([]int, len(wants))
	for i, w := range wants {
		asks[i] = w.left
	}
	start := e.Mark()
	for try := 1; ; try++ {
		d := draft{Expander: e, terms: terms}
		for i, w := range wants {
			d.assign(w, asks[i])
		}
		done, refused := d.steps, []step(nil)
		if len(d.items) > 0 {
			fills := pack.Solve(d.problem())
			e.Rollback(start)
			d.open(fills)
			done, refused = d.replay()
		}
		if len(refused) > 0 && try < maxDrafts {
			// Nodes were sized for pods that cannot come. Ask for the others only.
			e.Rollback(start)
			asks = countsOf(done, wants)
			continue
		}
		if len(refused) > 0 {
			e.dropEmpty(start, done)
		}
		for _, s := range done {
			s.want.seat(s.host, s.count)
		}
		return
	}
}

func countsOf(steps []step, wants []*want) []int {
	byWant := map[*want]int{}
	for _, s := range steps {
		byWant[s.want] += s.count
	}
	counts := make([]int, len(wants))
	for i, w := range wants {
		counts[i] = byWant[w]
	}
	return counts
}

// dropEmpty does the steps again without the new nodes that got no pod.
func (e *Expander) dropEmpty(start Mark, steps []step) {
	bought := slices.Clone(e.bought[start.bought:])
	e.Rollback(start)
	first, renamed := fit.Host(e.sim.Hosts()), map[fit.Host]fit.Host{}
	for i := range steps {
		s := &steps[i]
		if s.host >= first {
			if _, known := renamed[s.host]; !known {
				renamed[s.host] = e.Buy(bought[s.host-first].Offer).Host
			}
			s.host = renamed[s.host]
		}
		e.sim.Place(s.want.Demand, s.host, s.count)
	}
}

func (d *draft) assign(w *want, count int) {
	if count == 0 {
		return
	}
	if w.Demand.Zonal() {
		d.deal(w, count)
		return
	}
	if count = d.useFreeRoom(w, count); count == 0 {
		return
	}
	if offers := d.topTier(d.onSale(w.Demand, d.terms)); len(offers) > 0 {
		d.steps = append(d.steps, step{want: w, item: len(d.items), count: count})
		d.items = append(d.items, item{want: w, offers: offers, count: count})
	}
}

// useFreeRoom returns how many of the pods are left.
func (d *draft) useFreeRoom(w *want, count int) int {
	for again := true; again; {
		again = false
		for h, found := d.sim.Next(w.Demand, d.terms.From); found; h, found = d.sim.Next(w.Demand, h+1) {
			n := d.sim.Fill(w.Demand, h, count)
			d.steps = append(d.steps, step{w, h, noItem, n})
			if count -= n; count == 0 {
				return 0
			}
			again = w.Demand.Related()
		}
	}
	return count
}

func (d *draft) problem() pack.Problem {
	p := pack.Problem{Bins: make([]pack.Bin, len(d.offers)), Limits: d.packLimits(), Quick: d.terms.Rough}
	for i, o := range d.offers {
		p.Bins[i] = pack.Bin{Room: nonNegative(o.mold.Room()), Cost: o.Score, Max: max(o.Room, 0)}
	}
	demands := make([]fit.Demand, len(d.items))
	for i, it := range d.items {
		demands[i] = it.want.Demand
	}
	p.Items = make([]pack.Item, len(d.items))
	for i, rivals := range fit.Rivals(demands) {
		it := d.items[i]
		p.Items[i] = pack.Item{
			Need: demands[i].Need(), Count: it.count, Bins: it.offers, PerBin: demands[i].PerHost(),
			// The items of one want lie in different zones anyway.
			Conflicts: slices.DeleteFunc(rivals, func(j int) bool { return d.items[j].want == it.want }),
		}
	}
	return p
}

func nonNegative(room []int64) []int64 {
	if slices.Min(room) >= 0 {
		return room
	}
	clamped := make([]int64, len(room))
	for i, amount := range room {
		clamped[i] = max(amount, 0)
	}
	return clamped
}

// replay takes the steps on the real hosts. One that is refused is tried again
// after the others, which may be what it waits for.
func (d *draft) replay() (done, refused []step) {
	refused = d.seatedSteps()
	done = make([]step, 0, len(refused))
	for before := -1; len(done) > before; {
		before = len(done)
		todo := refused
		refused = refused[:0]
		for _, s := range todo {
			n := d.sim.Fill(s.want.Demand, s.host, s.count)
			if n > 0 {
				done = append(done, step{s.want, s.host, noItem, n})
			}
			if s.count -= n; s.count > 0 {
				refused = append(refused, s)
			}
		}
	}
	return done, refused
}

// seatedSteps replaces each item in the steps by the hosts that were bought for it.
func (d *draft) seatedSteps() []step {
	steps := make([]step, 0, len(d.steps))
	for _, s := range d.steps {
		if s.item == noItem {
			steps = append(steps, s)
			continue
		}
		for it := &d.items[s.item]; s.count > 0 && len(it.seats) > 0; {
			next := &it.seats[0]
			n := min(s.count, next.count)
			steps = append(steps, step{s.want, next.host, noItem, n})
			s.count -= n
			if next.count -= n; next.count == 0 {
				it.seats = it.seats[1:]
			}
		}
	}
	return steps
}
