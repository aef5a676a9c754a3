package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// The scheduler spreads pods over whichever nodes are Ready first, and a tight
// plan then strands some. So the nodes of a batch are held with a taint until
// all are Ready, the pods are nominated, and the taints are lifted together.
// Nothing depends on it for correctness: the scheduler alone binds.
const (
	// quietTime lets the retries that node events set off die down, since a
	// failed attempt can clear a nomination.
	quietTime = time.Second
	// nominationTime bounds the tries to make all nominations stick.
	nominationTime = 8 * time.Second
	// landingTime covers the scheduler's longest backoff. It starts again while
	// pods are being bound, up to maxLandingTime.
	landingTime    = 20 * time.Second
	maxLandingTime = 5 * time.Minute
)

func (p *pass) steer() {
	held := map[int64][]*order{}
	var batches []int64
	for _, o := range p.orders {
		p.track(o)
		if !o.holding() {
			continue
		}
		if held[o.Batch] == nil {
			batches = append(batches, o.Batch)
		}
		held[o.Batch] = append(held[o.Batch], o)
	}
	for _, batch := range batches {
		if p.replacing(batch) {
			p.steerReplacement(held[batch])
		} else {
			p.steerBatch(held[batch])
		}
	}
	p.nominate()
	for _, o := range p.orders {
		p.closeIfDone(o)
	}
}

// releaseLargestFirst orders the writes to nodes. The first taint to go sets the
// scheduler off, and a pod whose node is still held may lose its nomination, and
// then its room. That costs least with small pods.
func (p *pass) releaseLargestFirst() {
	largest := map[string]float64{}
	for _, o := range p.orders {
		if !o.alive() || !o.ReleasedAt.Equal(p.now) {
			continue
		}
		for _, guest := range o.member.guests {
			largest[o.Node] = max(largest[o.Node], expander.Size(guest.Demand.Class().Requests))
		}
	}
	slices.SortStableFunc(p.actions.Marks, func(a, b Marking) int { return cmp.Compare(largest[b.Node.Name], largest[a.Node.Name]) })
}

func (p *pass) replacing(batch int64) bool {
	return slices.ContainsFunc(p.departures, func(d *departure) bool { return d.batch == batch })
}

// track brings an order up to date with its node.
func (p *pass) track(o *order) {
	if !o.alive() {
		o.Hold, o.NominatedAt = false, time.Time{}
		return
	}
	m := o.member
	if o.holding() && (!p.cfg.ScaleUp.Steering.Enabled || !p.writable(m.pool) || p.holdWouldStall(m)) {
		o.Hold, o.NominatedAt = false, time.Time{}
	}
	if o.ReleasedAt.IsZero() && !p.replacing(o.Batch) {
		o.Slots = m.slots()
	}
	if m.state == Ready {
		o.ReadyAt = cmp.Or(o.ReadyAt, p.now)
	}
	if m.state == Ready && !o.Hold {
		o.ReleasedAt = cmp.Or(o.ReleasedAt, p.now)
	}
	if m.node != nil && m.state == Booting {
		p.wakeAt(m.created().Add(labelSyncTime))
	}
}

// holdWouldStall reports whether a node may need, to become usable, a DaemonSet
// that our taint would keep off it: a GPU driver, or the remover of a startup taint.
func (p *pass) holdWouldStall(m *member) bool {
	if m.node == nil || m.state == Ready || m.pool.template.Allocatable.GPUs() == 0 && !p.hasStartupTaint(m.node) {
		return false
	}
	reserved := corev1.Taint{Key: ReservedTaint, Effect: corev1.TaintEffectNoSchedule}
	return slices.ContainsFunc(p.snapshot.Daemons, func(d cluster.Daemon) bool {
		// A driver's selector may match labels that only appear later, so any counts.
		verdict := p.sim.Demand(d.Class).Suits(p.sim.MoldOf(m.host))
		return verdict != fit.Taint && !d.Class.Tolerations.Tolerate(reserved)
	})
}

// steerBatch takes the held nodes of one purchase through their stages. Those
// that are late for the hold stay behind, and form a wave of their own.
func (p *pass) steerBatch(held []*order) {
	ready := slices.DeleteFunc(slices.Clone(held), func(o *order) bool { return o.ReadyAt.IsZero() })
	if len(ready) == 0 {
		return
	}
	byReadiness := func(a, b *order) int { return a.ReadyAt.Compare(b.ReadyAt) }
	first, last := slices.MinFunc(ready, byReadiness).ReadyAt, slices.MaxFunc(ready, byReadiness).ReadyAt
	maxHold := p.cfg.ScaleUp.Steering.MaxHold.Duration
	if !p.elapsed(first, maxHold-min(2*quietTime, maxHold/2)) && (len(ready) < len(held) || !p.elapsed(last, quietTime)) {
		return
	}
	intact, since := true, p.now
	for _, o := range ready {
		o.NominatedAt = cmp.Or(o.NominatedAt, p.now)
		since = slices.MinFunc([]time.Time{since, o.NominatedAt}, time.Time.Compare)
		intact = intact && !slices.ContainsFunc(o.toNominate(), func(pod *cluster.Pod) bool { return pod.Nominated != o.Node })
	}
	p.wakeAt(p.now.Add(busyInterval))
	if intact || p.elapsed(since, nominationTime) || p.elapsed(first, maxHold) {
		for _, o := range ready {
			o.ReleasedAt = p.now
		}
	}
}

// steerReplacement releases nodes that the drain has not got round to: those
// that a pending pod needs, and those that have been held long enough.
func (p *pass) steerReplacement(held []*order) {
	for _, o := range held {
		if o.ReadyAt.IsZero() || !p.held(o.member) {
			continue
		}
		since := time.Unix(max(o.ReadyAt.Unix(), cmp.Or(MarksOf(o.member.node.Node).HeldSince, p.now.Unix())), 0)
		needed := slices.ContainsFunc(o.member.awaited(), func(pod *cluster.Pod) bool { return pod.Unschedulable })
		if needed || p.elapsed(since, p.cfg.ScaleUp.Steering.MaxHold.Duration) {
			o.ReleasedAt = p.now
		}
	}
}

// nominate sets the nominations that are due, and clears those of ours that
// will lead to no binding.
func (p *pass) nominate() {
	wanted := map[*cluster.Pod]bool{}
	for _, o := range p.orders {
		if o.NominatedAt.IsZero() || p.landingOver(o) {
			continue
		}
		for _, pod := range o.toNominate() {
			switch {
			case pod.Nominated == o.Node:
				wanted[pod] = true
			case o.ReleasedAt.IsZero() || o.ReleasedAt.Equal(p.now):
				wanted[pod] = true
				p.actions.Nominations = append(p.actions.Nominations, Nomination{pod, o.Node})
			}
		}
	}
	for _, o := range p.orders {
		for _, pod := range o.nominees {
			if !wanted[pod] {
				p.actions.Nominations = append(p.actions.Nominations, Nomination{Pod: pod})
			}
		}
	}
}

// toNominate returns the pods that should carry the node's name. Those that do
// already come first among its guests.
func (o *order) toNominate() []*cluster.Pod {
	var pods []*cluster.Pod
	counts := map[*cluster.Class]int{}
	for _, guest := range o.member.guests {
		for _, pod := range guest.Pods {
			if counts[pod.Class]++; pod.Node == "" && !isHeadroom(pod) && counts[pod.Class] <= guest.Demand.MaxNominees() {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// lastLanding is when the scheduler was last seen at work since an order's release.
func (p *pass) lastLanding(o *order) time.Time {
	return slices.MaxFunc([]time.Time{o.ReleasedAt, p.memory.passing.window.shrank}, time.Time.Compare)
}

// landing reports whether the scheduler is still filling an order's node. Until
// it has, it is not known which pods are stranded, and a purchase would be piecemeal.
func (p *pass) landing(o *order) bool {
	return o.Hold && !o.ReleasedAt.IsZero() && o.alive() && !p.replaces(o) && len(o.member.awaited()) > 0 &&
		!p.elapsed(p.lastLanding(o), 3*quietTime) && !p.elapsed(o.ReleasedAt, landingTime)
}

func (p *pass) landingOver(o *order) bool {
	return !o.ReleasedAt.IsZero() && (p.elapsed(p.lastLanding(o), landingTime) || p.elapsed(o.ReleasedAt, maxLandingTime))
}

// closeIfDone forgets an order. It is the record that a nomination is ours, so
// it stays until none is left.
func (p *pass) closeIfDone(o *order) {
	switch {
	case len(o.nominees) > 0:
	case !o.alive():
		o.closed = true
	case o.ReleasedAt.IsZero() || o.ReleasedAt.Equal(p.now) || p.replacing(o.Batch):
	case p.landingOver(o) || !slices.ContainsFunc(o.member.guests, isReal):
		o.closed = true
		p.countLanded(o)
	}
}

func (p *pass) countLanded(o *order) {
	landed := o.member.occupants(false)
	for _, s := range o.Slots {
		if !p.isHeadroomSlot(s.Slot) {
			p.actions.Planned += s.Count
			p.actions.Landed += min(s.Count, landed[s.Slot])
		}
	}
}
