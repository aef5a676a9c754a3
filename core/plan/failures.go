package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/archscaler/archscaler/nodepools"
)

// forgiveAfter is how long after its last failure a pool starts afresh.
const forgiveAfter = 3 * time.Hour

// history is what has lately happened to a pool.
type history struct {
	// Strikes counts failures in a row. While there are any, and the backoff is
	// over, the pool is tried with one machine at a time.
	Strikes  int       `json:"strikes,omitempty"`
	FailedAt time.Time `json:"failedAt,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	Reason   string    `json:"reason,omitempty"`
	// Counted lists the failed machines that have had their strike.
	Counted []string `json:"counted,omitempty"`
	// Refused is the API server's answer to a resize, until it has had its strike.
	Refused string `json:"refused,omitempty"`

	GrownTo int       `json:"grownTo,omitempty"`
	GrownAt time.Time `json:"grownAt,omitzero"`
	// ShortSince is when the pool came to have fewer machines than replicas.
	ShortSince time.Time `json:"shortSince,omitzero"`

	Misfits []misfit `json:"misfits,omitempty"`
}

func (h history) blank() bool {
	return h.Strikes == 0 && len(h.Counted) == 0 && h.GrownTo == 0 && h.ShortSince.IsZero() && len(h.Misfits) == 0
}

func (p *pass) handleFailures() {
	for _, pl := range p.pools {
		p.forgive(pl)
	}
	for _, pl := range p.pools {
		if !p.writable(pl) {
			pl.history.GrownTo, pl.history.GrownAt = 0, time.Time{}
			continue
		}
		p.noticeRefusal(pl)
		p.noticeReset(pl)
		p.countFailures(pl)
		p.discardFailed(pl)
		p.cancelUncreated(pl)
	}
}

// forgive ends a backoff once a machine made since the failure has started.
func (p *pass) forgive(pl *pool) {
	h := &pl.history
	recovered := func(m *member) bool { return m.state == Ready && !m.lacksGPUs() && m.machine.Created.After(h.FailedAt) }
	if h.Strikes > 0 && (p.now.Sub(h.FailedAt) >= forgiveAfter && !p.now.Before(h.Until) || slices.ContainsFunc(pl.members, recovered)) {
		h.Strikes, h.FailedAt, h.Until, h.Reason = 0, time.Time{}, time.Time{}, ""
	}
	p.wakeAt(h.Until)
}

// strike starts or lengthens a pool's backoff. Failures during one count once.
func (p *pass) strike(pl *pool, reason string) {
	h, backoff := &pl.history, p.cfg.ScaleUp.Backoff
	if p.now.Before(h.Until) {
		return
	}
	wait := backoff.Initial.Duration
	for i := 0; i < h.Strikes && wait < backoff.Max.Duration; i++ {
		wait *= 2
	}
	h.Strikes, h.FailedAt, h.Until, h.Reason = h.Strikes+1, p.now, p.now.Add(min(wait, backoff.Max.Duration)), reason
}

func (p *pass) poolEvent(pl *pool, reason, cause string) {
	message := fmt.Sprintf("pool %s: %s; backing off until %s", pl.Name, cause, pl.history.Until.Format(time.RFC3339))
	p.actions.Events = append(p.actions.Events, Event{pl.Object, true, reason, message})
}

func (p *pass) noticeRefusal(pl *pool) {
	if h := &pl.history; h.Refused != "" {
		p.strike(pl, h.Refused)
		p.poolEvent(pl, EventFailedToScaleUp, h.Refused)
		h.Refused = ""
	}
}

func (p *pass) noticeReset(pl *pool) {
	h := &pl.history
	if pl.Replicas < h.GrownTo {
		cause := fmt.Sprintf("something else, such as a GitOps tool, set replicas back from %d to %d", h.GrownTo, pl.Replicas)
		p.strike(pl, cause)
		p.poolEvent(pl, EventReplicasReset, cause)
	} else if p.now.Sub(h.GrownAt) < pl.Options.MaxNodeProvisionTime {
		return
	}
	h.GrownTo, h.GrownAt = 0, time.Time{}
}

// lowered records that we ourselves take replicas from a pool.
func (pl *pool) lowered() { pl.history.GrownTo, pl.history.GrownAt = 0, time.Time{} }

// countFailures backs off from what a failed machine was launched as, in every
// pool that would launch the same.
func (p *pass) countFailures(pl *pool) {
	var counted []string
	for _, m := range pl.members {
		reason, cause := p.failureOf(m)
		if reason == "" {
			continue
		}
		counted = append(counted, m.machine.Name)
		if slices.Contains(pl.history.Counted, m.machine.Name) {
			continue
		}
		p.strike(pl, cause)
		for _, other := range p.pools {
			if other.Offer == pl.Offer && pl.Offer.InstanceType != "" {
				p.strike(other, cause)
			}
		}
		p.poolEvent(pl, reason, cause)
	}
	pl.history.Counted = counted
}

// failureOf returns an event's reason and cause if a machine failed to start.
// One that ran and then vanished says nothing about the next.
func (p *pass) failureOf(m *member) (reason, cause string) {
	switch {
	case m.state == Failed && m.machine.Node != "":
		return "", ""
	case m.state == Failed && (m.machine.Phase == nodepools.Failed || m.machine.Phase == nodepools.OutOfStock):
		return EventFailedToScaleUp, fmt.Sprintf("machine %s did not launch: %s", m.machine.Name, cmp.Or(m.machine.Message, "no reason given"))
	case m.state == Failed || m.order != nil && m.order.ReadyAt.IsZero() && m.node != nil && p.overdue(m) && (m.state == NotReady || m.lacksGPUs()):
		return EventScaleUpTimedOut, fmt.Sprintf("machine %s did not start within %s", m.machine.Name, m.pool.Options.MaxNodeProvisionTime)
	}
	return "", ""
}

// discardFailed removes the machines that will bring no node, as far as the
// pool's minimum allows.
func (p *pass) discardFailed(pl *pool) {
	size := 0
	for _, m := range pl.members {
		if m.machine != nil && m.state != Deleting {
			size++
		}
	}
	for _, m := range pl.members {
		// A running machine whose Node was deleted may still be running pods.
		lostNode := m.machine != nil && m.machine.Node != "" && m.machine.Phase != nodepools.Failed
		if m.state != Failed || lostNode || size <= pl.Bounds.Min || !pl.Shrinkable() {
			continue
		}
		size--
		pl.lowered()
		p.actions.Deletions = append(p.actions.Deletions, Deletion{MachineRef: m.ref()})
	}
}

// cancelUncreated gives up on replicas for which no machine was ever created.
func (p *pass) cancelUncreated(pl *pool) {
	h := &pl.history
	created := slices.IndexFunc(pl.members, func(m *member) bool { return m.machine == nil })
	if created < 0 {
		h.ShortSince = time.Time{}
		return
	}
	if h.ShortSince = cmp.Or(h.ShortSince, p.now); !p.elapsed(h.ShortSince, pl.Options.MaxNodeProvisionTime) {
		return
	}
	uncreated := pl.members[created:]
	for _, m := range uncreated {
		m.state = Failed
	}
	if !p.now.Before(h.Until) {
		cause := fmt.Sprintf("%d machines were not created within %s", len(uncreated), pl.Options.MaxNodeProvisionTime)
		p.strike(pl, cause)
		p.poolEvent(pl, EventScaleUpTimedOut, cause)
	}
	if to := max(pl.Replicas-len(uncreated), pl.Bounds.Min); to < pl.Replicas && !pl.Rolling {
		pl.lowered()
		p.actions.Resizes = append(p.actions.Resizes, Resize{Pool: pl.Pool, From: pl.Replicas, To: to})
	}
}
