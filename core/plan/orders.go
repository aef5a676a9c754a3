package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
)

// order is a node that we bought, from then until its pods have landed.
type order struct {
	Pool nodepools.ID `json:"pool"`
	// Batch is the same for the nodes of one purchase: its time, in Unix milliseconds.
	Batch int64 `json:"batch"`
	// Machine and Node are filled in as they appear.
	Machine string `json:"machine,omitempty"`
	Node    string `json:"node,omitempty"`
	// Slots is the room that is meant for pods, those that have landed included.
	// Pods of a class are interchangeable, so a pod's successor inherits its place.
	Slots []slot `json:"slots,omitempty"`

	// Hold is set if the node is to be steered.
	Hold        bool      `json:"hold,omitempty"`
	ReadyAt     time.Time `json:"readyAt,omitzero"`
	NominatedAt time.Time `json:"nominatedAt,omitzero"`
	ReleasedAt  time.Time `json:"releasedAt,omitzero"`

	// member is nil if the machine is gone or never came.
	member *member
	// nominees are the pending pods that carry our nomination of the node.
	nominees []*cluster.Pod
	closed   bool
}

type slot struct {
	Slot  string `json:"slot"`
	Count int    `json:"count"`
}

// placed is cut to the second, as the times of API objects are.
func (o *order) placed() time.Time { return time.Unix(o.Batch/1000, 0) }

func (o *order) holding() bool { return o.Hold && o.ReleasedAt.IsZero() }

// held reports whether a member should carry the reserved taint now.
func (p *pass) held(m *member) bool {
	return m.order != nil && m.order.holding() && (m.node == nil || m.node.Name != p.memory.passing.valve)
}

// matchOrders finds the member of each order. A pool's new machines are all
// alike, so an order without one takes the next that is unclaimed.
func (p *pass) matchOrders() {
	byMachine, unclaimed := map[MachineRef]*member{}, map[nodepools.ID][]*member{}
	for i := range p.memory.lasting.Orders {
		o := &p.memory.lasting.Orders[i]
		o.member, o.nominees = nil, nil
		p.orders, p.batches = append(p.orders, o), max(p.batches, o.Batch)
	}
	if len(p.orders) == 0 {
		return
	}
	for _, m := range p.members {
		if m.machine != nil {
			byMachine[m.ref()] = m
		}
	}
	// A machine may have started unseen, while no controller was running.
	oldest := p.now.Add(time.Hour)
	for _, o := range p.orders {
		o.take(byMachine[MachineRef{o.Pool, o.Machine}])
		if o.Machine == "" && o.placed().Before(oldest) {
			oldest = o.placed()
		}
	}
	for _, m := range p.members {
		if m.order == nil && (m.state == Booting || m.state == Ready && !m.machine.Created.Before(oldest)) {
			unclaimed[m.pool.ID] = append(unclaimed[m.pool.ID], m)
		}
	}
	for _, o := range p.orders {
		if free := unclaimed[o.Pool]; o.Machine == "" && len(free) > 0 {
			o.take(free[0])
			unclaimed[o.Pool] = free[1:]
		}
	}
}

func (o *order) take(m *member) {
	if m == nil || !m.billed() {
		return
	}
	o.member, m.order = m, o
	if m.machine != nil {
		o.Machine = m.machine.Name
	}
	if m.node != nil {
		o.Node = m.node.Name
	}
}

// alive reports whether the order's node is there or still expected.
func (o *order) alive() bool {
	return o.member != nil && (o.member.state == Booting || o.member.state == Ready)
}

// occupants counts the pods on a member, or planned for it, by slot.
func (m *member) occupants(withGuests bool) map[string]int {
	counts := map[string]int{}
	if m.node != nil {
		for _, group := range m.node.Groups {
			if isWorkload(group) && !group.Class.Terminating {
				counts[group.Class.Slot] += len(group.Pods)
			}
		}
	}
	if withGuests {
		for _, guest := range m.guests {
			counts[guest.Demand.Class().Slot] += len(guest.Pods)
		}
	}
	return counts
}

func (m *member) slots() []slot {
	counts := m.occupants(true)
	slots := make([]slot, 0, len(counts))
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		slots = append(slots, slot{name, counts[name]})
	}
	return slots
}

// reservations returns the unfilled slots of some orders. Headroom has none,
// since it yields to every real pod.
func (p *pass) reservations(of func(*order) bool) []expander.Reservation {
	var open []expander.Reservation
	for _, o := range p.orders {
		if !o.alive() || !of(o) {
			continue
		}
		taken := o.member.occupants(true)
		for _, s := range o.Slots {
			if n := s.Count - taken[s.Slot]; n > 0 && !p.isHeadroomSlot(s.Slot) {
				open = append(open, expander.Reservation{Host: o.member.host, Slot: s.Slot, Count: n})
			}
		}
	}
	return open
}

// replaces reports whether the order's node takes over from others.
func (p *pass) replaces(o *order) bool {
	return slices.ContainsFunc(p.memory.lasting.Replacements, func(r replacement) bool { return r.Batch == o.Batch })
}

// placeOrders buys what pending pods need, and what started replacements do.
func (p *pass) placeOrders() {
	bought := p.purchases
	if len(p.purchases) > 0 {
		p.order(p.purchases, p.orderMatters())
		p.memory.lasting.LastAdd = p.now
	}
	for _, d := range p.departures {
		if d.starts && len(d.bought) > 0 {
			d.batch = p.order(d.bought, true)
			bought = slices.Concat(bought, d.bought)
		}
	}
	resizes := map[*pool]*Resize{}
	for _, m := range bought {
		r := cmp.Or(resizes[m.pool], &Resize{Pool: m.pool.Pool, From: m.pool.Replicas, To: m.pool.Replicas})
		r.To++
		r.For, resizes[m.pool] = append(r.For, m.awaited()...), r
	}
	for _, pl := range p.pools {
		if r := resizes[pl]; r != nil {
			p.actions.Resizes = append(p.actions.Resizes, *r)
		}
	}
}

func (p *pass) order(members []*member, steered bool) (batch int64) {
	p.batches = max(p.batches+1, p.now.UnixMilli())
	for _, m := range members {
		m.order = &order{Pool: m.pool.ID, Batch: p.batches, Slots: m.slots(), Hold: steered, member: m}
		p.orders = append(p.orders, m.order)
	}
	return p.batches
}

// orderMatters reports whether the scheduler could spoil the plan by the order
// in which it fills the nodes that are on their way. It cannot with one node,
// nor with pods that are all alike and may go anywhere.
func (p *pass) orderMatters() bool {
	coming := slices.Clip(p.purchases)
	for _, o := range p.orders {
		if o.alive() && o.ReleasedAt.IsZero() {
			coming = append(coming, o.member)
		}
	}
	var only *cluster.Class
	for _, m := range coming {
		for _, guest := range m.guests {
			if d := guest.Demand; d.Class() != cmp.Or(only, d.Class()) || !d.Plain() || d.Prefers() {
				return len(coming) > 1
			}
			only = guest.Demand.Class()
		}
	}
	return false
}

// awaited returns the real, pending pods that are planned for a member.
func (m *member) awaited() []*cluster.Pod {
	var pods []*cluster.Pod
	for _, guest := range m.guests {
		for _, pod := range guest.Pods {
			if pod.Node == "" && !isHeadroom(pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}
