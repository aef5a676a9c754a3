package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// seatOnOrders gives booting nodes the pods that they were bought for.
func (p *pass) seatOnOrders(q *queue) {
	if len(p.orders) == 0 {
		return
	}
	pending := map[string]*cluster.Class{}
	for _, request := range q.due {
		pending[request.Demand.Class().Slot] = request.Demand.Class()
	}
	for _, o := range p.orders {
		if o.member != nil && o.member.state == Ready {
			p.findMisfits(o.member, pending)
		}
	}
	p.seat(q, func(o *order) bool { return !p.replaces(o) })
}

func (p *pass) seat(q *queue, on func(*order) bool) {
	for _, requests := range []*[]expander.Request{&q.due, &q.early} {
		if len(*requests) > 0 {
			outcome := p.expander.Seat(*requests, p.reservations(on))
			p.settle(outcome)
			*requests = outcome.Left
		}
	}
}

// grow places the pods that are left, on free room or on new nodes.
func (p *pass) grow(q queue) {
	p.seat(&q, func(*order) bool { return true })
	p.warnOfStrays(q.due)

	terms := expander.Terms{Buy: expander.AnyOffer}
	if p.gathering = p.gathering || p.live && slices.ContainsFunc(p.orders, p.landing); p.gathering {
		terms.Buy = nil
	}
	outcome := p.expander.Place(q.due, terms)
	if len(outcome.Bought) > 0 {
		first, _ := slices.BinarySearchFunc(outcome.Placed, outcome.Bought[0].Host, comparePlacementHost)
		outcome.Placed = append(outcome.Placed[:first:first], p.expander.Separate(outcome.Placed[first:])...)
	}
	p.purchases = p.settle(outcome)
	for _, left := range outcome.Left {
		p.reportLeft(left)
	}
	// With none left over there is nothing to wait for.
	p.gathering = p.gathering && len(outcome.Left) > 0

	early := p.expander.Place(q.early, expander.Terms{})
	p.settle(early)
	for _, left := range early.Left {
		p.plan.Deferred = appendUnplaced(p.plan.Deferred, left.Pods, "is too new to buy for")
	}
	p.noteArrivals()
}

func (p *pass) reportLeft(left expander.Request) {
	switch {
	case left.Pods[0].Node != "":
		p.spareViolators(left)
	case p.gathering && isHeadroom(left.Pods[0]):
	case p.gathering:
		p.plan.Deferred = appendUnplaced(p.plan.Deferred, left.Pods, "waits for the batching window to close")
	case isHeadroom(left.Pods[0]):
		p.warn("headroom %s lacks room for %d replicas: %s", left.Pods[0].Workload.Name, len(left.Pods), p.expander.Reason(left.Demand))
	default:
		p.plan.Unschedulable = appendUnplaced(p.plan.Unschedulable, left.Pods, p.expander.Reason(left.Demand))
		for _, key := range p.expander.LimitsAgainst(left.Demand) {
			if !slices.Contains(p.plan.LimitsReached, key) {
				p.plan.LimitsReached = append(p.plan.LimitsReached, key)
			}
		}
	}
}

// noteArrivals counts the pending pods that need no purchase.
func (p *pass) noteArrivals() {
	for _, placement := range p.placed {
		if pod := placement.Pods[0]; pod.Node != "" || isHeadroom(pod) || int(placement.Host) >= p.existing {
			continue
		}
		p.plan.OnFreeRoom += len(placement.Pods)
		for _, pod := range placement.Pods {
			// One that the scheduler has long refused is not about to take the room.
			if p.usable(placement.Host) && len(p.arriving) < maxWave && (!pod.Unschedulable || p.now.Sub(pod.Created) < landingTime) {
				p.arriving = append(p.arriving, placement.Demand)
			}
		}
	}
}

// warnOfStrays warns if the scheduler, which knows nothing of images, could put
// pods that select no architecture on nodes where they may not run.
func (p *pass) warnOfStrays(requests []expander.Request) {
	var pools []string
	for _, request := range requests {
		if request.Demand.Class().Selection.Arch != 0 || isHeadroom(request.Pods[0]) {
			continue
		}
		for _, offer := range p.expander.Strays(request.Demand) {
			if !slices.Contains(pools, offer.Pool.Name) {
				pools = append(pools, offer.Pool.Name)
			}
		}
	}
	if len(pools) == 0 {
		return
	}
	slices.Sort(pools)
	const shown = 3
	if len(pools) > shown {
		pools = append(pools[:shown], "others")
	}
	p.warn("some pods select no architecture, so the scheduler may put them on nodes of %s, where their images may not run: "+
		"taint those pools, select kubernetes.io/arch in the pods, or turn on the webhook", strings.Join(pools, ", "))
}

func comparePlacementHost(p expander.Placement, h fit.Host) int { return cmp.Compare(p.Host, h) }
