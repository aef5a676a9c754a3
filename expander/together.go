package expander

import (
	"cmp"
	"slices"

	"github.com/archscaler/archscaler/cluster/fit"
)

// placeTogether places pods that must share a host with others. The packing
// solver cannot express that, so nodes are chosen one at a time, by trial.
func (e *Expander) placeTogether(wants []*want, terms Terms) {
	for _, w := range wants {
		e.anticipate(w.Demand, e.onSale(w.Demand, terms))
	}
	for _, w := range wants {
		for w.left > 0 {
			h, found := e.sim.Next(w.Demand, terms.From)
			if !found {
				break
			}
			seatAll(wants, h, e.fillEvenly(wants, h))
		}
	}
	for terms.Buy != nil && podsLeft(wants) > 0 {
		best := e.bestTrial(wants, terms)
		if best == nil {
			return
		}
		h := e.Buy(best).Host
		seatAll(wants, h, e.fillEvenly(wants, h))
	}
}

// fillEvenly gives the wants one pod each in turn, so that those which seek find
// room beside those that they seek. It returns how many each got.
func (e *Expander) fillEvenly(wants []*want, h fit.Host) []int {
	counts := make([]int, len(wants))
	for progress := true; progress; {
		progress = false
		for i, w := range wants {
			if counts[i] < w.left && e.sim.Fill(w.Demand, h, 1) == 1 {
				counts[i]++
				progress = true
			}
		}
	}
	return counts
}

func seatAll(wants []*want, h fit.Host, counts []int) {
	for i, count := range counts {
		if count > 0 {
			wants[i].seat(h, count)
		}
	}
}

// trial is how well one node of an offer would serve.
type trial struct {
	offer *Offer
	// served counts the wants that get a pod on it.
	served int
	// stranded counts the pods that would have nobody left to join.
	stranded int
	size     float64
}

func (e *Expander) bestTrial(wants []*want, terms Terms) *Offer {
	var trials []trial
	for _, o := range e.offers {
		if o.Room <= 0 || e.overQuota(o) != nil || !terms.Buy(o) {
			continue
		}
		if t := e.try(o, wants); t.served > 0 {
			trials = append(trials, t)
		}
	}
	if len(trials) == 0 {
		return nil
	}
	return slices.MinFunc(trials, func(a, b trial) int {
		return cmp.Or(
			cmp.Compare(a.stranded, b.stranded),
			cmp.Compare(b.served, a.served),
			cmp.Compare(b.offer.Pool.Options.Priority, a.offer.Pool.Options.Priority),
			cmp.Compare(a.offer.Score*b.size, b.offer.Score*a.size),
			cmp.Compare(a.offer.Score, b.offer.Score),
			cmp.Compare(a.offer.Size, b.offer.Size),
		)
	}).offer
}

func (e *Expander) try(o *Offer, wants []*want) trial {
	defer e.sim.Rollback(e.sim.Mark())
	t, anchors := trial{offer: o}, 0
	for i, count := range e.fillEvenly(wants, e.sim.Add(o.mold)) {
		w := wants[i]
		if count > 0 && o.misfits(w.Demand) {
			return trial{}
		}
		t.served += min(count, 1)
		t.size += float64(count) * w.size
		if w.Demand.Seeks() {
			t.stranded += w.left - count
		} else {
			anchors += w.left - count
		}
	}
	if anchors > 0 {
		t.stranded = 0
	}
	return t
}
