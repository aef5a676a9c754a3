package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
)

const (
	// closingTime lets the scheduler see that a node is closed, and us see what
	// it bound just before. Taints carry whole seconds, so it may be one less.
	closingTime = 3 * time.Second
	// maxDeletionDelay bounds the stock autoscaler's delay-deletion annotations.
	maxDeletionDelay    = 2 * time.Minute
	delayDeletionPrefix = "delay-deletion.cluster-autoscaler.kubernetes.io/"
)

func (p *pass) coolingDown() bool {
	last, delays := &p.memory.lasting, p.cfg.ScaleDown
	return !p.elapsed(last.LastAdd, delays.DelayAfterAdd.Duration) ||
		!p.elapsed(last.LastDelete, delays.DelayAfterDelete.Duration) ||
		!p.elapsed(last.LastFailure, delays.DelayAfterFailure.Duration)
}

// startDepartures begins those whose waits are over, as far as
// maxDisruptedNodes allows.
func (p *pass) startDepartures() {
	unneeded := map[string]time.Time{}
	for _, d := range p.departures {
		for _, m := range d.members {
			unneeded[m.node.Name] = cmp.Or(p.unneededSince(m), p.now)
		}
	}
	p.memory.passing.unneededSince = unneeded

	limit := p.cfg.Consolidation.MaxDisrupted(len(p.byNode))
	// Nodes that wait for their replacements are not disrupted yet, but will be.
	disrupted := p.outOfService()
	committed := disrupted
	for _, d := range p.departures {
		if d.resumed {
			disrupted, committed = disrupted+len(d.draining), committed+len(d.members)
		}
	}
	mayStart := !p.coolingDown() && !p.gathering && len(p.purchases) == 0
	for _, d := range p.departures {
		if !d.resumed && mayStart && p.due(d) && committed < limit && !p.wouldStall(d) {
			d.starts, committed = true, committed+len(d.members)
		}
		if d.underWay() && p.hasItsNodes(d) {
			disrupted += p.closeMembers(d, limit-disrupted)
		}
	}
}

// outOfService counts the nodes that others have taken out of service.
func (p *pass) outOfService() int {
	count := 0
	for _, m := range p.members {
		switch {
		case m.node == nil || m.state == Booting || m.departure != nil:
		case m.state == Deleting:
			count += min(len(m.evictees()), 1)
		case cordonedByOthers(m.node) || p.maintenanceOf(m.node, m) != "":
			count++
		}
	}
	return count
}

func (p *pass) due(d *departure) bool {
	due := !d.follows
	for _, m := range d.members {
		// An unready node has had its own wait.
		due = (d.reason == Unready || p.elapsed(p.unneededSince(m), m.pool.Options.UnneededTime)) && due
	}
	return due
}

// wouldStall reports whether a drain would only wait, with its node closed, for
// some workload to get a second Ready replica.
func (p *pass) wouldStall(d *departure) bool {
	return slices.ContainsFunc(evicteesOf(d.members), func(pod *cluster.Pod) bool {
		return !p.expendable(pod.Class) && p.evictor.lastReady(pod)
	})
}

// hasItsNodes reports whether all that was bought for a departure is Ready.
func (p *pass) hasItsNodes(d *departure) bool {
	return len(d.bought) == 0 && !slices.ContainsFunc(p.orders, func(o *order) bool {
		return o.Batch == d.batch && o.alive() && o.member.state != Ready
	})
}

// closeMembers begins the drain of up to so many more members, and returns how many.
func (p *pass) closeMembers(d *departure, most int) int {
	closed := 0
	for _, m := range d.members {
		if closed < most && !slices.Contains(d.draining, m) {
			closed, d.draining = closed+1, append(d.draining, m)
			p.actions.Events = append(p.actions.Events, Event{
				nodeRef(m.node), false, EventScaleDown, fmt.Sprintf("draining %s: %s", m.node.Name, d.reason),
			})
		}
	}
	return closed
}

// drain evicts the next pods, and removes the nodes that none is left on.
func (p *pass) drain() {
	p.noticeRemovals()
	drainedSince := map[string]time.Time{}
	var open []*member
	for _, d := range p.departures {
		for _, m := range d.draining {
			p.wakeAt(p.now.Add(busyInterval))
			switch marks := MarksOf(m.node.Node); {
			case !marks.draining() || !p.elapsed(time.Unix(marks.DrainingSince, 0), closingTime):
			case !p.drained(m):
				open = append(open, m)
			default:
				since := cmp.Or(p.memory.passing.drainedSince[m.node.Name], p.now)
				if since.Equal(p.now) {
					p.memory.lasting.LastDelete = p.now
				}
				if drainedSince[m.node.Name] = since; !delaysDeletion(m.node) || p.elapsed(since, maxDeletionDelay) {
					p.delete(m)
				}
			}
		}
	}
	p.memory.passing.drainedSince = drainedSince
	p.evictWave(open)
	p.keepTheRest()
}

func (p *pass) noticeRemovals() {
	for _, d := range p.memory.passing.deleting {
		if m := p.byNode[d.Node.Name]; m != nil && m.state == Deleting || p.snapshot.Node(d.Node.Name) == nil {
			p.actions.Removed = append(p.actions.Removed, d)
		}
	}
	p.memory.passing.deleting = nil
}

// drained goes by what is bound to the node, never by name: a StatefulSet's pod
// that is back on another node has left.
func (p *pass) drained(m *member) bool {
	for pod := range cluster.Pods(m.node.Groups) {
		// No kubelet is left on an unready node to confirm that a pod has stopped.
		over := p.lingers(pod) || m.state == NotReady && pod.Terminating() && p.now.After(pod.Deadline)
		if !pod.Class.Daemon && !over {
			return false
		}
	}
	return true
}

func delaysDeletion(node *cluster.Node) bool {
	for key := range node.Annotations {
		if strings.HasPrefix(key, delayDeletionPrefix) {
			return true
		}
	}
	return false
}

func (p *pass) delete(m *member) {
	reason := m.departure.reason
	deletion := Deletion{MachineRef: m.ref(), Node: m.node.Node, Reason: reason, Staying: slices.Collect(cluster.Pods(m.node.Groups))}
	for _, pod := range deletion.Staying {
		// As with the stock autoscaler, daemons are by default evicted only where other pods were.
		if !pod.Mirror && !pod.Terminating() && (pod.EvictDaemon == "true" || pod.EvictDaemon != "false" && reason != Empty) {
			deletion.Last = append(deletion.Last, p.eviction(pod, string(reason)))
		}
	}
	p.actions.Deletions = append(p.actions.Deletions, deletion)
	p.memory.passing.deleting = append(p.memory.passing.deleting, deletion)
	m.pool.lowered()
}

func (p *pass) eviction(pod *cluster.Pod, reason string) Evict {
	return Evict{pod, min(pod.GracePeriod, p.maxGrace()), reason}
}

// keepTheRest undoes the unfinished removals that this step does not ask for again.
func (p *pass) keepTheRest() {
	for _, declared := range p.snapshot.Pools {
		if declared.Unsettled {
			p.actions.Settle = append(p.actions.Settle, declared.ID)
		}
		for _, machine := range declared.Machines {
			ref := MachineRef{declared.ID, machine.Name}
			if machine.Marked && machine.Phase != nodepools.Deleting &&
				!slices.ContainsFunc(p.actions.Deletions, func(d Deletion) bool { return d.MachineRef == ref }) {
				p.actions.Keep = append(p.actions.Keep, ref)
			}
		}
	}
}
