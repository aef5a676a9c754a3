package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// labelSyncTime bounds the wait for a new node to get its template's labels and
// taints, which are copied only after it registers.
const labelSyncTime = 30 * time.Second

// pool is a managed pool during one pass.
type pool struct {
	*nodepools.Pool
	// template is the node that it would add.
	template *cluster.Node
	members  []*member
	history  history
	// frozen says why we may not write to it, or is empty.
	frozen string
	// staying counts the members that neither failed nor are planned to go.
	staying int
	offer   *expander.Offer
}

// member is a replica of a pool: a machine, one still to be created, or one
// that this pass would buy.
type member struct {
	pool    *pool
	machine *nodepools.Machine // nil until it is created
	node    *cluster.Node      // nil until it registers
	state   State
	price   pricing.Price
	order   *order

	host fit.Host
	// guests are the pods that this pass put on it.
	guests    []expander.Placement
	departure *departure
	stay      Stay
}

const noHost fit.Host = -1

func (m *member) name() string {
	switch {
	case m.node != nil:
		return m.node.Name
	case m.machine != nil:
		return m.machine.Name
	}
	return ""
}

// billed reports whether the member is, or will be, paid for.
func (m *member) billed() bool { return m.state != Failed && m.state != Deleting }

// created is zero where the input does not say.
func (m *member) created() time.Time {
	if m.node != nil && !m.node.CreationTimestamp.IsZero() {
		return m.node.CreationTimestamp.Time
	}
	if m.machine != nil {
		return m.machine.Created
	}
	return time.Time{}
}

func (m *member) ref() MachineRef { return MachineRef{m.pool.ID, m.machine.Name} }

// survey resolves the pools, and finds the state of each of their machines.
func (p *pass) survey() {
	p.plan.Warnings = append(p.plan.Warnings, p.snapshot.Warnings...)
	resolved, learned, warnings := nodepools.Resolve(p.snapshot.Pools, p.poolSettings(), p.catalog, p.seen())
	p.memory.lasting.Learned = learned
	p.plan.Warnings = append(p.plan.Warnings, warnings...)
	if len(resolved) == 0 {
		p.warn("no pool is managed: %s", p.howToManage())
	}
	p.byNode = make(map[string]*member, len(p.snapshot.Nodes))
	links := linksOf(p.snapshot)
	for _, r := range resolved {
		pl := &pool{Pool: r, template: templateNode(r.Template), history: p.memory.lasting.Pools[r.ID], frozen: p.whyFrozen(r)}
		p.enrol(pl, links)
		p.pools, p.members = append(p.pools, pl), append(p.members, pl.members...)
	}
}

func (p *pass) howToManage() string {
	const annotate = "give a MachineSet bounds, as with " +
		"`oc -n openshift-machine-api annotate machineset NAME archscaler.io/min-size=0 archscaler.io/max-size=10`"
	switch {
	case p.live:
		return annotate
	case p.allPools || len(p.snapshot.Pools) == 0:
		return "the input has no usable MachineSet or MachineDeployment; add one, with the annotation archscaler.io/max-size"
	}
	return "pass --all-pools to plan as if all were, or " + annotate
}

func (p *pass) poolSettings() nodepools.Settings {
	settings := p.cfg.PoolSettings()
	settings.AllPools = p.allPools
	if stored := p.snapshot.ConfigMaps[nodepools.PrioritiesConfigMap]; stored != nil {
		priorities, err := nodepools.ParsePriorities(stored.Data[nodepools.PrioritiesKey])
		if err != nil {
			p.warn("ConfigMap %s is passed over: %v", nodepools.PrioritiesConfigMap, err)
			return settings
		}
		settings.Priorities = priorities
	}
	return settings
}

func (p *pass) seen() nodepools.Seen {
	return nodepools.Seen{
		Learned: p.memory.lasting.Learned,
		Node: func(name string) *corev1.Node {
			if node := p.snapshot.Node(name); node != nil && node.Ready && !p.hasStartupTaint(node) {
				return node.Node
			}
			return nil
		},
		AttachLimits: func(name string) map[string]int64 { return p.snapshot.Node(name).AttachLimits },
	}
}

func (p *pass) whyFrozen(r *nodepools.Pool) string {
	switch {
	case r.Paused != "":
		return "is left alone: " + r.Paused
	case r.Options.Paused:
		return "is paused by its annotation"
	case p.leftToStock(r.Declared):
		return "is left to the stock autoscaler, which is active"
	}
	return ""
}

// leftToStock holds only for a controller: a plan shows what we would do in the
// stock autoscaler's place.
func (p *pass) leftToStock(d *nodepools.Declared) bool {
	return p.live && !p.dryRun && d.Bounds.Stock && p.now.Before(p.snapshot.StockLeaseExpiry)
}

// links finds the node of a machine whose controllers have not linked it yet.
type links struct {
	*cluster.Snapshot
	byProviderID, byMachine map[string]*cluster.Node
}

func linksOf(s *cluster.Snapshot) *links { return &links{Snapshot: s} }

func (l *links) nodeOf(m *nodepools.Machine) *cluster.Node {
	if m.Node != "" {
		return l.Node(m.Node)
	}
	if l.byProviderID == nil {
		l.byProviderID, l.byMachine = map[string]*cluster.Node{}, map[string]*cluster.Node{}
		for _, node := range l.Nodes {
			l.byProviderID[node.Spec.ProviderID], l.byMachine[nodepools.MachineOf(node.Node)] = node, node
		}
		delete(l.byProviderID, "")
	}
	return cmp.Or(l.byProviderID[m.ProviderID], l.byMachine[m.Name])
}

func (p *pass) enrol(pl *pool, links *links) {
	missing := pl.Replicas
	for i := range pl.Machines {
		m := &member{pool: pl, machine: &pl.Machines[i], price: pl.MachinePrices[i], host: noHost}
		if m.node = links.nodeOf(m.machine); m.node != nil {
			p.byNode[m.node.Name] = m
		}
		if m.state = p.stateOf(m); m.state != Deleting {
			missing--
		}
		if m.billed() {
			pl.staying++
		}
		pl.members = append(pl.members, m)
	}
	for range missing {
		pl.members = append(pl.members, &member{pool: pl, state: Booting, price: pl.Price, host: noHost})
	}
}

func (p *pass) stateOf(m *member) State {
	phase := m.machine.Phase
	switch {
	case phase == nodepools.Deleting || m.node != nil && m.node.DeletionTimestamp != nil:
		return Deleting
	case m.node == nil && (phase == nodepools.Failed || phase == nodepools.OutOfStock):
		return Failed
	case m.node == nil && m.machine.Node != "" && !p.snapshot.Complete:
		return Booting // the input merely lacks its node
	case m.node == nil && p.overdue(m):
		return Failed
	case m.node == nil || p.starting(m):
		return Booting
	case !m.node.Ready || p.hasStartupTaint(m.node):
		return NotReady
	}
	return Ready
}

func (p *pass) overdue(m *member) bool {
	return !m.created().IsZero() && p.now.Sub(m.created()) >= m.pool.Options.MaxNodeProvisionTime
}

// starting reports whether a registered node is still becoming what its
// template promises.
func (p *pass) starting(m *member) bool {
	node := m.node
	if p.overdue(m) {
		return false
	}
	if !node.Ready {
		// One that has run pods was up before, and has gone down.
		return !m.created().IsZero() && !slices.ContainsFunc(node.Groups, isWorkload)
	}
	_, tainted := node.Taint(corev1.TaintNodeNotReady)
	return tainted || p.hasStartupTaint(node) || !m.machine.Outdated && (m.lacksGPUs() || p.awaitsLabels(m))
}

func isWorkload(g cluster.Group) bool { return !g.Class.Daemon }

func (p *pass) hasStartupTaint(node *cluster.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return nodepools.IsStartupTaint(t.Key, p.cfg.StartupTaints)
	})
}

func (m *member) lacksGPUs() bool {
	return m.pool.template.Allocatable.GPUs() > 0 && m.node.Allocatable.GPUs() == 0
}

func (p *pass) awaitsLabels(m *member) bool {
	if p.now.Sub(m.created()) >= labelSyncTime {
		return false
	}
	for key := range m.pool.NodeLabels {
		if _, set := m.node.Labels[key]; !set {
			return true
		}
	}
	return m.machine.Node == "" || slices.ContainsFunc(m.pool.Template.Taints, func(t corev1.Taint) bool {
		_, set := m.node.Taint(t.Key)
		return !set
	})
}

// judgeHealth pauses everything while too many nodes are down, since the fault
// is then more likely the cluster's than theirs.
func (p *pass) judgeHealth() {
	unready := 0
	for _, node := range p.snapshot.Nodes {
		if m := p.byNode[node.Name]; m == nil && !node.Ready || m != nil && m.state == NotReady {
			unready++
		}
	}
	health, total := p.cfg.Health, len(p.snapshot.Nodes)
	if unready > health.OkTotalUnreadyCount && float64(unready)*100 > health.MaxTotalUnreadyPercentage*float64(total) {
		p.plan.Paused = fmt.Sprintf("%d of %d nodes are unready", unready, total)
	}
	if p.plan.Paused != "" {
		p.warn("scaling is paused: %s", p.plan.Paused)
	}
}

// writable reports whether we may resize the pool now.
func (p *pass) writable(pl *pool) bool { return pl.frozen == "" && p.plan.Paused == "" }

func (p *pass) warn(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, args...))
}
