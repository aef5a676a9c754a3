package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
)

// unnamed stands for the name that a node will get. It is no valid name, so no
// pod that is pinned to a real node matches it.
const unnamed = "(new)"

func templateNode(t nodepools.Template) *cluster.Node {
	labels := cloneMap(t.Labels)
	labels[corev1.LabelHostname] = unnamed
	return cluster.NewNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: unnamed, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: t.Taints},
		Status:     corev1.NodeStatus{Capacity: t.Capacity, Allocatable: t.Allocatable},
	}, t.AttachLimits)
}

// site is a node on its way into the simulation.
type site struct {
	node   *cluster.Node
	member *member
	// worth orders the hosts. Pods go to the first that fits, so the nodes that
	// are most likely to stay come first.
	worth float64
}

func (p *pass) simulate() {
	sites := p.sites()
	slices.SortStableFunc(sites, func(a, b site) int { return cmp.Compare(b.worth, a.worth) })
	nodes := make([]*cluster.Node, len(sites))
	for i, s := range sites {
		nodes[i], p.byHost = s.node, append(p.byHost, s.member)
		p.totals.Count(s.node.Labels, capacityOf(s.node), 1)
	}
	p.sim = fit.New(p.snapshot, nodes, p.headroomClasses()...)
	for i, s := range sites {
		if s.member != nil {
			s.member.host = fit.Host(i)
		}
		if !takesPods(s) {
			p.sim.Close(fit.Host(i))
		}
	}
	p.existing = len(sites)
	p.openMarket()
	p.untouched = p.expander.Mark()
	p.evictor = evictor{pass: p}
}

func (p *pass) sites() []site {
	sites := make([]site, 0, len(p.snapshot.Nodes))
	for _, node := range p.snapshot.Nodes {
		if p.byNode[node.Name] == nil {
			sites = append(sites, site{node: node, worth: math.Inf(1)})
		}
	}
	for _, m := range p.members {
		switch {
		case m.state == Booting:
			sites = append(sites, site{p.onceStarted(m), m, -1})
		case m.node != nil:
			sites = append(sites, site{withoutMarks(m.node), m, p.worth(m)})
		}
	}
	return sites
}

func (p *pass) worth(m *member) float64 {
	if !p.unneededSince(m).IsZero() {
		return -0.5 // after even an empty node that stays, but before a booting one
	}
	return expander.Size(m.node.Requested) / max(m.price.Hourly, 1e-6)
}

func takesPods(s site) bool {
	if s.member != nil {
		return s.member.state == Booting || s.member.state == Ready
	}
	return s.node.Ready
}

func capacityOf(node *cluster.Node) corev1.ResourceList {
	if len(node.Status.Capacity) > 0 {
		return node.Status.Capacity
	}
	return node.Status.Allocatable
}

// onceStarted returns what a booting node will be: what it shows so far, and
// its template for the rest. One that we ordered is taken for its template until
// it has started: only then is a difference learned, or noted as a misfit, and
// before that it would just have us order the same again.
func (p *pass) onceStarted(m *member) *cluster.Node {
	template := m.pool.template
	if m.node == nil {
		return template
	}
	if m.order != nil && !m.machine.Outdated {
		promised := *template.Node
		promised.Name, promised.Labels = m.node.Name, overlay(m.node.Labels, template.Labels)
		promised.Labels[corev1.LabelHostname] = cmp.Or(m.node.Labels[corev1.LabelHostname], m.node.Name)
		return cluster.NewNode(&promised, template.AttachLimits).Holding(m.node.Groups)
	}
	node := *withoutMarks(m.node).Node
	node.Labels = overlay(template.Labels, node.Labels)
	node.Status.Capacity = overlay(template.Status.Capacity, nonZero(node.Status.Capacity))
	node.Status.Allocatable = overlay(template.Status.Allocatable, nonZero(node.Status.Allocatable))
	node.Spec.Taints = slices.DeleteFunc(slices.Concat(template.Spec.Taints, node.Spec.Taints), p.passingTaint)
	return cluster.NewNode(&node, overlay(template.AttachLimits, m.node.AttachLimits)).Holding(m.node.Groups)
}

// passingTaint reports whether a taint tells of a node's state, not its purpose.
func (p *pass) passingTaint(t corev1.Taint) bool {
	return t.Key == ReservedTaint || nodepools.IsStatusTaint(t.Key) || nodepools.IsStartupTaint(t.Key, p.cfg.StartupTaints)
}

func overlay[K comparable, V any](under, over map[K]V) map[K]V {
	merged := cloneMap(under)
	maps.Copy(merged, over)
	return merged
}

func nonZero(list corev1.ResourceList) corev1.ResourceList {
	kept := corev1.ResourceList{}
	for name, amount := range list {
		if !amount.IsZero() {
			kept[name] = amount
		}
	}
	return kept
}

// withoutMarks shows a node as it is when we let go of it. Whether we do is
// decided anew in each pass.
func withoutMarks(node *cluster.Node) *cluster.Node {
	if marks := MarksOf(node.Node); marks.HeldSince == 0 && marks.DrainingSince == 0 {
		return node
	}
	return cluster.NewNode(Marks{}.On(node.Node), node.AttachLimits).Holding(node.Groups)
}

func (p *pass) openMarket() {
	market := expander.Market{Limits: p.cfg.ResourceLimits}
	for _, pl := range p.pools {
		stock := expander.Stock{Pool: pl.Pool, Node: pl.template, Size: pl.Replicas, Misfits: p.misfitsOf(pl)}
		stock.Room, stock.Bar = p.roomIn(pl)
		market.Stock = append(market.Stock, stock)
		for _, m := range pl.members {
			if m.billed() {
				p.totals.HourlyCost += m.price.Hourly
			}
		}
	}
	market.Totals = p.totals
	p.plan.Warnings = append(p.plan.Warnings, market.Unmatched()...)
	p.expander = expander.New(p.sim, market, p.cfg.Expander, p.cfg.Arch)
	for i, offer := range p.expander.Offers() {
		p.pools[i].offer = offer
	}
}

// roomIn returns how many nodes a pool may get, and why no more.
func (p *pass) roomIn(pl *pool) (room int, bar string) {
	room, h := pl.Bounds.Max-pl.Replicas, pl.history
	switch {
	case p.plan.Paused != "":
		return 0, "is paused while " + p.plan.Paused
	case pl.frozen != "":
		return 0, pl.frozen
	case p.now.Before(h.Until):
		return 0, "is backing off: " + h.Reason
	case h.Strikes > 0 && room > 0:
		booting := slices.ContainsFunc(pl.members, func(m *member) bool { return m.state == Booting })
		if booting {
			return 0, "is being tried again with one machine"
		}
		return 1, "is being tried again with one machine"
	}
	return room, fmt.Sprintf("is at its maximum of %d", pl.Bounds.Max)
}

// usable reports whether the scheduler can put pods on a host at this moment.
func (p *pass) usable(h fit.Host) bool {
	m := p.byHost[h]
	if m == nil {
		return true
	}
	return m.state == Ready && MarksOf(m.node.Node).HeldSince == 0 && !p.held(m)
}

// settle records what an outcome put where, and returns the nodes that it bought.
func (p *pass) settle(outcome expander.Outcome) []*member {
	var bought []*member
	for _, purchase := range outcome.Bought {
		i := slices.IndexFunc(p.pools, func(pl *pool) bool { return pl.offer == purchase.Offer })
		m := &member{pool: p.pools[i], state: Booting, price: p.pools[i].Price, host: purchase.Host}
		bought, p.byHost = append(bought, m), append(p.byHost, m)
	}
	for _, placement := range outcome.Placed {
		if m := p.byHost[placement.Host]; m != nil {
			m.guests = append(m.guests, placement)
		}
	}
	p.placed = append(p.placed, outcome.Placed...)
	return bought
}
