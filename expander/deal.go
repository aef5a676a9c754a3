package expander

import (
	"cmp"
	"math"
	"slices"

	"github.com/archscaler/archscaler/cluster/fit"
)

// lane is the hosts and offers of one zone, or more exactly of one combination
// of the topology domains that matter to a class.
type lane struct {
	mold   *fit.Mold // any one of them
	hosts  []fit.Host
	offers []int
	item   int

	// For the choice among lanes: the best tier, the least score per pod, and
	// the fewest nodes, in that order.
	tier, nodes int
	score       float64
}

// dealer shares the pods of one want out among lanes, one at a time, as the
// scheduler's rules allow.
type dealer struct {
	*draft
	want  *want
	lanes []*lane
	// unseen is the first host that is in no lane yet.
	unseen fit.Host
}

func (d *draft) deal(w *want, count int) {
	offers := d.onSale(w.Demand, d.terms)
	d.anticipate(w.Demand, offers)
	dl := dealer{draft: d, want: w, unseen: d.terms.From}
	dl.rankLanes(offers)
	for count > 0 && (dl.toHost() || dl.toNewNode()) {
		count--
	}
}

func (dl *dealer) laneOf(m *fit.Mold) *lane {
	for _, l := range dl.lanes {
		if dl.want.Demand.SameDomains(l.mold, m) {
			return l
		}
	}
	l := &lane{mold: m, item: noItem, score: math.Inf(1)}
	dl.lanes = append(dl.lanes, l)
	return l
}

func (dl *dealer) rankLanes(offers []int) {
	for _, i := range offers {
		l := dl.laneOf(dl.offers[i].mold)
		l.offers = append(l.offers, i)
	}
	for _, l := range dl.lanes {
		l.offers = dl.topTier(l.offers)
		for _, i := range l.offers {
			o := dl.offers[i]
			l.tier, l.nodes = o.Pool.Options.Priority, l.nodes+o.Size
			l.score = min(l.score, o.Score/float64(fit.Holds(o.mold.Room(), dl.want.Demand.Need())))
		}
	}
	slices.SortStableFunc(dl.lanes, func(a, b *lane) int {
		return cmp.Or(cmp.Compare(b.tier, a.tier), cmp.Compare(a.score, b.score), cmp.Compare(a.nodes, b.nodes))
	})
}

func (dl *dealer) allows(l *lane) bool { return dl.want.Demand.CheckDomains(l.mold) == fit.Fits }

// toHost puts one pod on free room. It looks at no more hosts than it must.
func (dl *dealer) toHost() bool {
	for _, l := range dl.lanes {
		if dl.toHostIn(l) {
			return true
		}
	}
	for {
		h, found := dl.sim.NextIgnoringDomains(dl.want.Demand, dl.unseen)
		if !found {
			dl.unseen = fit.Host(dl.sim.Hosts())
			return false
		}
		dl.unseen = h + 1
		l := dl.laneOf(dl.sim.MoldOf(h))
		if l.hosts = append(l.hosts, h); dl.toHostIn(l) {
			return true
		}
	}
}

func (dl *dealer) toHostIn(l *lane) bool {
	if len(l.hosts) == 0 || !dl.allows(l) {
		return false
	}
	for ; len(l.hosts) > 0; l.hosts = l.hosts[1:] {
		if dl.sim.Fill(dl.want.Demand, l.hosts[0], 1) == 1 {
			dl.steps = append(dl.steps, step{dl.want, l.hosts[0], noItem, 1})
			return true
		}
	}
	return false
}

func (dl *dealer) toNewNode() bool {
	i := slices.IndexFunc(dl.lanes, func(l *lane) bool { return len(l.offers) > 0 && dl.allows(l) })
	if i < 0 {
		return false
	}
	l := dl.lanes[i]
	if l.item == noItem {
		l.item = len(dl.items)
		dl.items = append(dl.items, item{want: dl.want, offers: l.offers})
	}
	dl.items[l.item].count++
	dl.sim.Promise(dl.want.Demand, l.mold, 1)
	dl.steps = append(dl.steps, step{want: dl.want, item: l.item, count: 1})
	return true
}
