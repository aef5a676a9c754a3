package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

// misfit records that a real node did not suit the pods that it was bought for,
// in a way that templates do not learn, such as a taint that an operator adds.
// The pool is not grown for them for a time that doubles with each repeat.
type misfit struct {
	Slot string `json:"slot"`
	// Template is the pool's fingerprint. A new template deserves a new try.
	Template string    `json:"template"`
	Strikes  int       `json:"strikes"`
	Until    time.Time `json:"until"`
	// Node is the latest that did not suit. If such a pod runs there after all,
	// the fault was a passing one.
	Node string `json:"node,omitempty"`
}

// maxMisfitDoublings keeps the wait within the range of a duration.
const maxMisfitDoublings = 10

// misfitsOf returns the slots for which the pool must not grow now.
func (p *pass) misfitsOf(pl *pool) []string {
	pl.history.Misfits = slices.DeleteFunc(slices.Clone(pl.history.Misfits), func(f misfit) bool {
		m := p.byNode[f.Node]
		return m != nil && m.occupants(false)[f.Slot] > 0 || f.Template != pl.Fingerprint || p.now.Sub(f.Until) >= forgiveAfter
	})
	var slots []string
	for _, f := range pl.history.Misfits {
		if p.now.Before(f.Until) {
			slots = append(slots, f.Slot)
		}
	}
	return slots
}

// findMisfits tries the pods that still wait for a started node on that node,
// as it would be with nothing but its daemons.
func (p *pass) findMisfits(m *member, pending map[string]*cluster.Class) {
	daemons := slices.DeleteFunc(slices.Clone(m.node.Groups), isWorkload)
	bare := p.sim.Mold(withoutMarks(m.node).Holding(daemons))
	for _, s := range m.order.Slots {
		class := pending[s.Slot]
		if class == nil || slices.Contains(m.pool.offer.Misfits, s.Slot) {
			continue
		}
		// If the template has learned the difference, nothing more would be bought anyway.
		d := p.sim.Demand(class)
		if verdict := d.Admits(bare); verdict != fit.Fits && d.Admits(p.sim.Mold(m.pool.template)) == fit.Fits {
			p.recordMisfit(m, s.Slot, verdict)
		}
	}
}

func (p *pass) recordMisfit(m *member, slot string, verdict fit.Verdict) {
	pl := m.pool
	i := slices.IndexFunc(pl.history.Misfits, func(f misfit) bool { return f.Slot == slot })
	if i < 0 {
		i, pl.history.Misfits = len(pl.history.Misfits), append(pl.history.Misfits, misfit{Slot: slot, Template: pl.Fingerprint})
	}
	f := &pl.history.Misfits[i]
	f.Until = p.now.Add(p.cfg.ScaleUp.Backoff.Max.Duration << min(f.Strikes, maxMisfitDoublings))
	f.Strikes, f.Node = f.Strikes+1, m.node.Name
	pl.offer.Misfits = append(pl.offer.Misfits, slot)
	p.actions.Events = append(p.actions.Events, Event{pl.Object, true, EventNodeMisfit, fmt.Sprintf(
		"pool %s: node %s does not suit the pods that it was bought for (%s); not growing for them until %s",
		pl.Name, m.node.Name, verdict, f.Until.Format(time.RFC3339))})
}
