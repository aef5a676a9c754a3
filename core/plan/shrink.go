package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/expander"
)

// candidate is a node that nothing but the lack of a better place keeps.
type candidate struct {
	*member
	reason RemovalReason
	// busy nodes are above their threshold, and only consolidation may touch them.
	busy bool
	// since is when it became a candidate, and load the size of its pods.
	since time.Time
	load  float64
}

// shrink plans the removal of unready and empty nodes, then of underused ones,
// dearest first, and last the replacement of any by a cheaper mix.
func (p *pass) shrink() {
	p.evictor.molds = nil // growth may have brought a new architecture
	var candidates []candidate
	growing := p.growing()
	for _, m := range p.members {
		if m.departure != nil || m.stay.Reason != "" || !m.billed() {
			continue
		}
		if m.stay = p.whyNoCandidate(m, growing); m.stay.Reason == "" {
			candidates = append(candidates, p.candidate(m))
		}
	}
	// A plan for running pods does not rest on nodes that may never start.
	for _, m := range p.byHost {
		if m != nil && m.state == Booting {
			p.sim.Close(m.host)
		}
	}
	slices.SortStableFunc(candidates, compareCandidates)
	for _, c := range candidates {
		if !c.busy {
			c.stay = p.tryRemoval(c.member, c.reason)
		}
	}
	if !growing {
		p.consolidate(candidates)
	}
}

func (p *pass) whyNoCandidate(m *member, growing bool) Stay {
	if m.state == Booting {
		return Stay{Reason: StayStarting}
	}
	if stay := p.whyKept(m); stay.Reason != "" {
		return stay
	}
	switch {
	case m.order != nil || slices.ContainsFunc(m.guests, isReal):
		return Stay{Reason: StayAwaitsPods}
	case slices.ContainsFunc(p.violations, func(v violation) bool { return v.from == m }):
		return Stay{StayPodBlocks, "pods are being evicted for its taints"}
	case m.state == NotReady && !p.elapsed(m.node.Since, m.pool.Options.UnreadyTime):
		return Stay{StayRecent, fmt.Sprintf("unready for less than %s", m.pool.Options.UnreadyTime)}
	}
	if growing && m.reasonToGo() == Underused {
		// Only consolidation could take a busy node, so its pods need no look.
		if stay := p.whyBusy(m); stay.Reason != "" {
			return stay
		}
	}
	if stay := p.whyUndrainable(m); stay.Reason != "" || m.state == NotReady {
		return stay
	}
	return p.wornOut(m)
}

func (p *pass) candidate(m *member) candidate {
	c := candidate{member: m, reason: m.reasonToGo(), load: expander.Size(m.node.Requested)}
	c.since = cmp.Or(p.unneededSince(m), p.now.Add(time.Second))
	if c.reason == Underused {
		m.stay = p.whyBusy(m)
		c.busy = m.stay.Reason != ""
	}
	return c
}

func (m *member) reasonToGo() RemovalReason {
	switch {
	case m.state == NotReady:
		return Unready
	case !slices.ContainsFunc(m.node.Groups, func(g cluster.Group) bool { return isWorkload(g) && !g.Class.Terminating }):
		return Empty
	}
	return Underused
}

func (p *pass) whyBusy(m *member) Stay {
	if used, threshold := p.utilization(m); used > threshold {
		return Stay{StayBusy, fmt.Sprintf("%.0f%% used", 100*used)}
	}
	return Stay{}
}

// utilization is the stock autoscaler's measure, with the pool's threshold for it.
func (p *pass) utilization(m *member) (used, threshold float64) {
	var requested, daemons cluster.Resources
	for _, group := range m.node.Groups {
		switch class := group.Class; {
		case class.Daemon && p.cfg.IgnoreDaemonsetsUtilization:
			daemons.Add(class.Requests, len(group.Pods))
		case class.Daemon || !class.Terminating && !p.expendable(class):
			requested.Add(class.Requests, len(group.Pods))
		}
	}
	all := m.node.Allocatable
	if gpus := all.GPUs(); gpus > 0 {
		return share(requested.GPUs(), gpus), m.pool.Options.GPUUtilizationThreshold
	}
	return max(share(requested.MilliCPU, all.MilliCPU-daemons.MilliCPU), share(requested.Memory, all.Memory-daemons.Memory)),
		m.pool.Options.UtilizationThreshold
}

func share(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

// compareCandidates keeps a choice once it is made, since only a node that stays
// a candidate ever sees its wait end.
func compareCandidates(a, b candidate) int {
	rank := func(c candidate) int { return slices.Index([]RemovalReason{Unready, Empty, Underused}, c.reason) }
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)),
		a.since.Compare(b.since),
		cmp.Compare(b.price.Hourly, a.price.Hourly),
		cmp.Compare(a.load, b.load),
	)
}

// tryRemoval plans a node's removal if its pods fit on free room, and otherwise
// says why it stays.
func (p *pass) tryRemoval(m *member, reason RemovalReason) Stay {
	members := []*member{m}
	if stay := p.whyNotTogether(members); stay.Reason != "" {
		return stay
	}
	mark := p.expander.Mark()
	outcome := p.expander.Place(p.vacate(members), expander.Terms{Firm: true})
	if len(outcome.Left) > 0 {
		p.expander.Rollback(mark)
		return p.noPlace(outcome.Left)
	}
	p.depart(&departure{members: members, reason: reason}, outcome)
	return Stay{}
}

// whyNotTogether checks the limits that all departures of a plan share.
func (p *pass) whyNotTogether(members []*member) Stay {
	if stay := p.belowMinimum(members); stay.Reason != "" || len(p.snapshot.Budgets) == 0 {
		return stay
	}
	return p.evictor.overdraft(p.evictor.chargesOf(members))
}

// unneededSince is when a node became a candidate, or zero. After a restart its
// taint still says so.
func (p *pass) unneededSince(m *member) time.Time {
	if since, known := p.memory.passing.unneededSince[m.node.Name]; known {
		return since
	}
	if p.memory.passing.unneededSince == nil {
		marks := MarksOf(m.node.Node)
		if since := cmp.Or(marks.CandidateSince, marks.DrainingSince); since != 0 {
			return time.Unix(since, 0)
		}
	}
	return time.Time{}
}
