package suggest

import (
	"cmp"
	"math"
	"slices"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/expander"
)

const (
	// A round makes up to mostTrials plans, and fewer, down to leastTrials, once
	// they would together cover more than podsPerRound.
	mostTrials, leastTrials = 10, 2
	podsPerRound            = 100_000
	// The estimate is worst at telling sizes apart, and best at families.
	trialsPerFamily = 2
)

// expense is what a trial spends on the pods of one class that could go elsewhere.
type expense struct {
	pods int
	cost float64
	// stranded is set if some have no place.
	stranded bool
}

// shortlist returns the candidates that promise most.
func (s *search) shortlist(t *trial, candidates []*candidate) (list []*candidate) {
	expenses, pods := s.expenses(t), 0
	for group := range s.Snapshot.Groups() {
		pods += len(group.Pods)
	}
	gains := make(map[*candidate]float64, len(candidates))
	for _, c := range candidates {
		gains[c] = s.estimateGain(c, expenses)
	}
	room, families := min(mostTrials, max(leastTrials, podsPerRound/max(pods, 1))), map[string]int{}
	for _, c := range slices.SortedStableFunc(slices.Values(candidates), func(a, b *candidate) int { return cmp.Compare(gains[b], gains[a]) }) {
		if gains[c] <= 0 || len(list) == room {
			break
		}
		family := familyOf(c.instanceType)
		if families[family]++; families[family] <= trialsPerFamily {
			list = append(list, c)
		}
	}
	return list
}

// expenses shares each node's price out among its pods, by their size. The result
// is indexed like the snapshot's classes.
func (s *search) expenses(t *trial) []expense {
	byClass := map[*cluster.Class]expense{}
	charge := func(pool string, pods []*cluster.Pod) {
		price, total := t.pools[pool].Price, 0.0
		if price.Estimate {
			return
		}
		for _, pod := range pods {
			total += worthOf(pod.Class)
		}
		for _, pod := range pods {
			e := byClass[pod.Class]
			byClass[pod.Class] = expense{pods: e.pods + 1, cost: e.cost + price.Hourly*worthOf(pod.Class)/total}
		}
	}
	for _, g := range t.plan.ScaleUp {
		for _, node := range g.Nodes {
			charge(g.Pool, node.Pods)
		}
	}
	for _, status := range t.plan.Nodes {
		if node := s.Snapshot.Node(status.Name); node != nil && (status.Stays.Reason == plan.StayBusy || status.Stays.Reason == plan.StayNoPlace) {
			charge(status.Pool, slices.DeleteFunc(slices.Collect(cluster.Pods(node.Groups)), func(pod *cluster.Pod) bool { return pod.Class.Daemon }))
		}
	}
	for _, u := range t.plan.Unschedulable {
		e := byClass[u.Pod.Class]
		byClass[u.Pod.Class] = expense{pods: e.pods + 1, cost: e.cost + worthOf(u.Pod.Class), stranded: true}
	}
	expenses := make([]expense, len(s.Snapshot.Classes))
	for i, class := range s.Snapshot.Classes {
		expenses[i] = byClass[class]
	}
	return expenses
}

// estimateGain moves classes to the candidate, the most overpaid first, and
// returns the greatest gain on the way. It takes packing to be perfect.
func (s *search) estimateGain(c *candidate, expenses []expense) (best float64) {
	type mover struct {
		expense
		requests cluster.Resources
		overpaid float64
	}
	var movers []mover
	for i, e := range expenses {
		if c.suits[i] && e.pods > 0 && (e.stranded || !c.oversize) {
			requests := s.Snapshot.Classes[i].Requests
			// Alone, a pod wastes what its shape leaves; in a good mix, nothing.
			share := (c.nodesFor(requests) + expander.Size(requests)/expander.Size(c.room)) / 2
			movers = append(movers, mover{e, requests, e.cost / (float64(e.pods) * max(share, 1e-9))})
		}
	}
	slices.SortStableFunc(movers, func(a, b mover) int { return cmp.Compare(b.overpaid, a.overpaid) })
	var moved cluster.Resources
	freed := 0.0
	for _, m := range movers {
		moved.Add(m.requests, m.pods)
		freed += m.cost
		best = max(best, freed-c.price.Hourly*math.Ceil(c.nodesFor(moved)))
	}
	return best
}
