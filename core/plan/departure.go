package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// departure is one node that goes, or several that are replaced together.
type departure struct {
	members []*member
	reason  RemovalReason
	// moves are the places found for their pods, and bought the new nodes among those.
	moves  []expander.Placement
	bought []*member
	// follows is set when it rests on something that has yet to happen: pods that
	// another departure sends here, or nodes that are not usable.
	follows bool

	// resumed departures began in an earlier step, and starts is set for those
	// that begin in this one.
	resumed, starts bool
	// batch is that of the orders for a replacement that has begun.
	batch int64
	// draining lists the members that are closed for their drain.
	draining []*member
}

// replacement is the record of a departure for which nodes were bought.
type replacement struct {
	Batch int64    `json:"batch"`
	Nodes []string `json:"nodes"`
}

func (d *departure) underWay() bool { return d.resumed || d.starts }

func (d *departure) record() replacement {
	r := replacement{Batch: d.batch}
	for _, m := range d.members {
		r.Nodes = append(r.Nodes, m.node.Name)
	}
	return r
}

// evictees returns the pods that a drain of the member would evict.
func (m *member) evictees() []*cluster.Pod {
	var pods []*cluster.Pod
	for _, group := range m.node.Groups {
		if isWorkload(group) && !group.Class.Terminating {
			pods = append(pods, group.Pods...)
		}
	}
	return pods
}

func evicteesOf(members []*member) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, m := range members {
		pods = append(pods, m.evictees()...)
	}
	return pods
}

func isReal(guest expander.Placement) bool { return !isHeadroom(guest.Pods[0]) }

// movers returns the pods that need a new place if the member goes.
func (p *pass) movers(m *member) []expander.Request {
	requests := make([]expander.Request, 0, len(m.node.Groups)+len(m.guests))
	for _, group := range m.node.Groups {
		if group.Class.Daemon || p.expendable(group.Class) {
			continue
		}
		pods := group.Pods
		if group.Class.Terminating {
			// One that is stuck gets no successor, and so no new node, while its own stays.
			pods = slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool { return p.lingers(pod) || !p.evictor.owed(pod) })
		}
		if len(pods) > 0 {
			requests = append(requests, expander.Request{Demand: p.expander.DemandToMove(group.Class, m.host), Pods: pods})
		}
	}
	for _, guest := range m.guests {
		requests = append(requests, guest.Request)
	}
	return requests
}

// vacate closes the members in the simulation, and takes their pods off.
func (p *pass) vacate(members []*member) []expander.Request {
	movers := make([][]expander.Request, len(members))
	for i, m := range members {
		movers[i] = p.movers(m)
	}
	for i, m := range members {
		p.sim.Close(m.host)
		for _, request := range movers[i] {
			p.sim.Take(request.Demand, m.host, len(request.Pods))
		}
	}
	if len(members) == 1 {
		return movers[0]
	}
	return mergeRequests(slices.Concat(movers...))
}

func mergeRequests(requests []expander.Request) []expander.Request {
	var merged []expander.Request
	at := map[fit.Demand]int{}
	for _, request := range requests {
		i, known := at[request.Demand]
		if !known {
			request.Pods = slices.Clip(request.Pods)
			at[request.Demand], merged = len(merged), append(merged, request)
			continue
		}
		merged[i].Pods = append(merged[i].Pods, request.Pods...)
	}
	return merged
}

// depart adds a departure to the plan, once its pods are placed in the simulation.
func (p *pass) depart(d *departure, outcome expander.Outcome) {
	for _, m := range d.members {
		d.follows = d.follows || slices.ContainsFunc(m.guests, isReal)
		m.departure, m.stay, m.guests = d, Stay{}, nil
		m.pool.staying--
		p.totals.Count(m.node.Labels, capacityOf(m.node), -1)
	}
	p.evictor.chargesOf(d.members).book()
	existing := fit.Host(len(p.byHost))
	d.moves, d.bought = outcome.Placed, p.settle(outcome)
	for _, move := range d.moves {
		d.follows = d.follows || move.Host < existing && !p.usable(move.Host)
	}
	if len(d.bought) > 0 {
		p.evictor.molds = nil // there may be a new architecture
	}
	p.departures = append(p.departures, d)
}

func (p *pass) noPlace(left []expander.Request) Stay {
	return Stay{StayNoPlace, left[0].Pods[0].String() + " fits on no other node"}
}

// resumeDepartures goes on with the drains and replacements of earlier steps,
// and calls off those that could not be begun now.
func (p *pass) resumeDepartures() {
	for _, m := range p.members {
		if m.node != nil && m.state == Deleting { // it counts towards no minimum
			p.totals.Count(m.node.Labels, capacityOf(m.node), -1)
		}
	}
	for _, r := range p.memory.lasting.Replacements {
		d := &departure{reason: Replaced, batch: r.Batch}
		for _, name := range r.Nodes {
			if m := p.byNode[name]; m != nil && m.state != Deleting {
				d.members = append(d.members, m)
			}
		}
		if len(d.members) > 0 {
			p.resume(d)
		}
	}
	for _, m := range p.members {
		if m.node == nil || m.state == Deleting || m.departure != nil || m.stay.Reason != "" {
			continue
		}
		if marks := MarksOf(m.node.Node); marks.draining() {
			p.resume(&departure{members: []*member{m}, reason: marks.Reason})
		}
	}
}

// draining reports whether a drain of ours has begun.
func (m Marks) draining() bool { return m.DrainingSince != 0 && m.Reason != "" }

func (p *pass) resume(d *departure) {
	d.resumed = true
	if stay := p.whyNotResume(d); stay.Reason != "" {
		p.callOff(d, stay)
		return
	}
	mark := p.expander.Mark()
	seated := p.expander.Seat(p.vacate(d.members), p.reservations(func(o *order) bool { return o.Batch == d.batch }))
	outcome := p.expander.Place(seated.Left, expander.Terms{Firm: true})
	if len(outcome.Left) > 0 {
		p.expander.Rollback(mark)
		p.callOff(d, p.noPlace(outcome.Left))
		return
	}
	outcome.Placed = append(seated.Placed, outcome.Placed...)
	for _, m := range d.members {
		if MarksOf(m.node.Node).draining() {
			d.draining = append(d.draining, m)
		}
	}
	p.depart(d, outcome)
}

func (p *pass) whyNotResume(d *departure) Stay {
	for _, m := range d.members {
		if stay := p.whyKept(m); stay.Reason != "" {
			return stay
		}
		if stay := p.whyUndrainable(m); stay.Reason != "" {
			return stay
		}
		if stay := p.whyStuck(m); stay.Reason != "" {
			return stay
		}
		if d.reason == Unready && m.state == Ready {
			return Stay{StayBusy, "it is Ready again"}
		}
		if d.reason == Replaced {
			if stay := p.singleReplicaOn(m); stay.Reason != "" {
				return stay
			}
		}
	}
	return p.belowMinimum(d.members)
}

// whyStuck returns why a drain that has begun will not end.
func (p *pass) whyStuck(m *member) Stay {
	marks := MarksOf(m.node.Node)
	if !marks.draining() {
		return Stay{}
	}
	if !m.node.Spec.Unschedulable {
		return Stay{StayMaintenance, "someone else has uncordoned it"}
	}
	closed, limit := time.Unix(marks.DrainingSince, 0), p.cfg.ScaleDown.MaxDrainTime.Duration
	for _, pod := range m.evictees() {
		switch {
		case !pod.Created.Before(closed.Add(closingTime)):
			// Its successors would do the same, and be evicted in turn.
			return Stay{StayPodBlocks, pod.String() + " has come to the node although it is closed"}
		case p.elapsed(closed, limit):
			return Stay{StayPodBlocks, fmt.Sprintf("%s could not be evicted within %s", pod, limit)}
		}
	}
	return Stay{}
}

func (p *pass) callOff(d *departure, stay Stay) {
	p.memory.lasting.LastFailure = p.now
	why := strings.TrimSuffix(string(stay.Reason)+": "+stay.Detail, ": ")
	for _, m := range d.members {
		m.stay = stay
		p.actions.Events = append(p.actions.Events, Event{
			nodeRef(m.node), true, EventScaleDownFailed, fmt.Sprintf("the removal of %s is called off: %s", m.node.Name, why),
		})
	}
}
