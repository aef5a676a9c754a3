package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// The scheduler, not the plan, places an evicted pod's successor. So pods leave
// in waves, each small enough that all of it finds room wherever the scheduler
// puts them, and the rest of the drain is checked again in between.
const (
	maxWave = 16
	// waveInterval lets the successors of one wave be created before the next.
	waveInterval = 500 * time.Millisecond
	// evictionRetry is how long an eviction that was asked for counts as done,
	// although the pod does not show it.
	evictionRetry = 5 * time.Second
)

// leaver is a running pod that the plan moves.
type leaver struct {
	pod    *cluster.Pod
	demand fit.Demand
	from   fit.Host
	// to is noHost for a pod that needs no place.
	to     fit.Host
	reason string
}

func (p *pass) asked(pod *cluster.Pod) bool {
	at, asked := p.memory.passing.evicting[pod.UID]
	return asked && p.now.Sub(at) < evictionRetry
}

// evictWave picks this step's evictions, from the draining nodes and the taint
// violations.
func (p *pass) evictWave(draining []*member) {
	recent := &p.memory.passing
	maps.DeleteFunc(recent.evicting, func(_ types.UID, at time.Time) bool { return p.now.Sub(at) >= evictionRetry })
	if len(draining)+len(p.violations) == 0 {
		return
	}
	p.wakeAt(p.now.Add(busyInterval))
	if !p.elapsed(recent.lastWave, waveInterval) {
		return
	}
	p.rewind()
	w := wave{pass: p, flying: slices.Clone(p.arriving)}
	var leavers []leaver
	for _, d := range p.departures {
		leavers = append(leavers, w.board(p.leaversOf(d, draining))...)
	}
	violators := w.board(p.violators())
	w.evictForDrains(leavers)
	for _, l := range violators {
		if (l.to == noHost || p.usable(l.to)) && w.mayLeave(l) && w.evict(l) {
			recent.cycle.add(l.pod)
		}
	}
}

// rewind takes the simulation back to the cluster as the scheduler sees it now.
func (p *pass) rewind() {
	p.expander.Rollback(p.untouched)
	for h := range fit.Host(p.sim.Hosts()) {
		m := p.byHost[h]
		if !p.usable(h) || m != nil && (MarksOf(m.node.Node).DrainingSince != 0 || m.departure != nil && m.departure.underWay()) {
			p.sim.Close(h)
		}
	}
}

// leaversOf lists the pods of a departure's nodes that are open for evictions.
func (p *pass) leaversOf(d *departure, draining []*member) []leaver {
	if !d.resumed {
		return nil
	}
	var leavers []leaver
	for _, move := range d.moves {
		for _, pod := range move.Pods {
			if m := p.byNode[pod.Node]; slices.Contains(draining, m) {
				leavers = append(leavers, leaver{pod, move.Demand, m.host, move.Host, string(d.reason)})
			}
		}
	}
	for _, m := range d.draining {
		for _, pod := range m.evictees() {
			if p.expendable(pod.Class) && slices.Contains(draining, m) {
				leavers = append(leavers, leaver{pod, p.sim.Demand(pod.Class), m.host, noHost, string(d.reason)})
			}
		}
	}
	return leavers
}

type wave struct {
	*pass
	// flying holds the pods that are without a node now, or are about to be.
	flying []fit.Demand
}

// board counts in the pods that have been evicted already, and returns the others.
func (w *wave) board(leavers []leaver) []leaver {
	return slices.DeleteFunc(leavers, func(l leaver) bool {
		if !l.pod.Terminating() && !w.asked(l.pod) {
			return false
		}
		if l.to != noHost {
			w.flying = append(w.flying, l.demand)
		}
		if b := w.evictor.charged(l.pod); b != nil {
			b.spent++
		}
		return true
	})
}

// evictForDrains steers without making any pod wait: the new nodes of a
// replacement are held, and opened one at a time for just the pods that are
// meant for them.
func (w *wave) evictForDrains(leavers []leaver) {
	leavers = slices.DeleteFunc(leavers, func(l leaver) bool { return !w.mayLeave(l) })
	slices.SortStableFunc(leavers, func(a, b leaver) int {
		return cmp.Compare(expander.Size(b.pod.Class.Requests), expander.Size(a.pod.Class.Requests))
	})
	valve := &w.memory.passing.valve
	if open := w.byNode[*valve]; open != nil && open.order != nil && open.order.holding() {
		meant := slices.DeleteFunc(slices.Clone(leavers), func(l leaver) bool { return l.to != open.host })
		if w.evictInTurn(meant); len(w.flying) > 0 || len(meant) > 0 && open.state == Ready && !w.usable(open.host) {
			return
		}
		if len(meant) > 0 {
			// They cannot come alone, as when a spread wants zones filled side by side.
			open.order.ReleasedAt = w.now
		}
		*valve = w.nextValve(leavers)
		return
	}
	if w.evictInTurn(leavers); len(w.flying) == 0 {
		*valve = w.nextValve(leavers)
	}
}

func (w *wave) evictInTurn(leavers []leaver) {
	for _, l := range leavers {
		// Smaller pods wait too, or they would take the room of the larger.
		if (l.to == noHost || w.usable(l.to)) && w.mayLeave(l) && !w.evict(l) && len(w.flying) > 0 {
			return
		}
	}
}

// nextValve returns a held node that some pod is ready to move to, or is empty.
func (w *wave) nextValve(leavers []leaver) string {
	for _, l := range leavers {
		if l.to == noHost {
			continue
		}
		if m := w.byHost[l.to]; m != nil && m.state == Ready && w.held(m) && w.replacing(m.order.Batch) {
			return m.node.Name
		}
	}
	return ""
}

// mayLeave checks the pod's budget, and that it is not its workload's last Ready replica.
func (w *wave) mayLeave(l leaver) bool {
	e, pod := &w.evictor, l.pod
	if b := e.charged(pod); b != nil && b.spent >= b.Disruptions {
		return false
	}
	// A pod is listed twice if it was planned for a node that goes too.
	return !w.asked(pod) && (l.to == noHost || !e.lastReady(pod))
}

// evict adds a pod to the wave, unless that could leave some pod without room.
func (w *wave) evict(l leaver) bool {
	if l.to != noHost {
		mark := w.sim.Mark()
		w.sim.Take(l.demand, l.from, 1)
		flying := append(slices.Clip(w.flying), l.demand)
		if len(flying) > maxWave || !w.allLand(flying) {
			w.sim.Rollback(mark)
			return false
		}
		w.flying = flying
	}
	if b := w.evictor.charged(l.pod); b != nil {
		b.spent++
	}
	if f := w.evictor.familyOf(l.pod); l.pod.Ready {
		f.ready--
	}
	w.memory.passing.churn.evicted(l.pod, w.now)
	w.memory.passing.evicting[l.pod.UID], w.memory.passing.lastWave = w.now, w.now
	w.actions.Evictions = append(w.actions.Evictions, w.eviction(l.pod, l.reason))
	return true
}

// allLand reports whether each pod finds room, wherever the others are put.
func (w *wave) allLand(flying []fit.Demand) bool {
	entangled := 0
	for i, d := range flying {
		if !d.Plain() {
			entangled++
		}
		// What one such pod does to another's choices is more than resources tell.
		if entangled > 1 || !w.lands(flying, i) {
			return false
		}
	}
	return true
}

// lands holds if the pod has more hosts to choose from than the others can
// spoil, or one with room for it and all others that could go there.
func (w *wave) lands(flying []fit.Demand, pod int) bool {
	d, choices := flying[pod], 0
	for h, found := w.sim.Next(d, 0); found; h, found = w.sim.Next(d, h+1) {
		if choices++; choices >= len(flying) {
			return true
		}
		free := slices.Clone(w.sim.Free(h))
		for i, other := range flying {
			if i != pod && w.sim.Check(w.sim.Demand(other.Class()), h) == fit.Fits {
				for resource, need := range other.Need() {
					free[resource] -= need
				}
			}
		}
		if fit.Lacking(free, d.Need()) < 0 {
			return true
		}
	}
	return false
}
