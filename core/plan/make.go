package plan

import (
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/pricing"
)

// Option changes what a plan is made from.
type Option func(*pass)

// WithCatalog takes shapes and prices from a catalog other than the built-in one.
func WithCatalog(catalog *pricing.Catalog) Option { return func(p *pass) { p.catalog = catalog } }

// WithAllPools plans as if every pool were managed.
func WithAllPools() Option { return func(p *pass) { p.allPools = true } }

// WithDryRun makes a step show what it would do with the pools that it would
// otherwise leave to an active stock autoscaler.
func WithDryRun() Option { return func(p *pass) { p.dryRun = true } }

// WithPause buys and removes nothing, and gives this as the reason.
func WithPause(reason string) Option { return func(p *pass) { p.plan.Paused = reason } }

// Make returns what should happen to a cluster. Every pod with no node is
// pending, and the waits before a removal count as elapsed.
func Make(snapshot *cluster.Snapshot, cfg config.Config, now time.Time, options ...Option) *Plan {
	p := decided(snapshot, cfg, now, options)
	p.summarize()
	return &p.plan
}

// decided returns a pass whose placements are still in the simulation.
func decided(snapshot *cluster.Snapshot, cfg config.Config, now time.Time, options []Option) *pass {
	memory, err := ReadMemory(snapshot.ConfigMaps[MemoryConfigMap])
	p := newPass(snapshot, cfg, memory, now, options)
	if err != nil {
		p.warn("%v", err)
	}
	p.decide()
	return p
}

// Step is Make for a controller. It buys only for pods that the scheduler has
// given up on, observes all waits, and also returns the writes that are due
// now, and the memory for the next step.
func Step(snapshot *cluster.Snapshot, cfg config.Config, memory Memory, now time.Time, options ...Option) (*Plan, Actions, Memory) {
	p := newPass(snapshot, cfg, memory, now, options)
	p.live = true
	p.decide()
	p.summarize()
	p.act()
	return &p.plan, p.actions, p.memory
}

// How often steps are due when nothing changes.
const (
	idleInterval = 10 * time.Second
	busyInterval = 500 * time.Millisecond
)

// pass is the working state of one plan.
type pass struct {
	snapshot *cluster.Snapshot
	cfg      config.Config
	catalog  *pricing.Catalog
	allPools bool
	dryRun   bool
	now      time.Time
	// live is set for a controller's step.
	live   bool
	memory Memory

	pools   []*pool
	members []*member
	byNode  map[string]*member
	// byHost has the member that each host stands for, or nil.
	byHost []*member
	// existing counts the hosts that this pass did not buy.
	existing int
	totals   expander.Totals

	sim      *fit.Sim
	expander *expander.Expander
	// untouched is the simulation before any pod was placed or taken.
	untouched expander.Mark
	evictor   evictor
	headroom  []cluster.Group

	orders     []*order
	batches    int64
	purchases  []*member
	departures []*departure
	violations []violation
	// arriving holds the pending pods that the scheduler can bind at any moment.
	arriving  []fit.Demand
	gathering bool
	// placed is every placement so far. A pod that was moved on is in it twice.
	placed []expander.Placement

	plan    Plan
	actions Actions
}

func newPass(snapshot *cluster.Snapshot, cfg config.Config, memory Memory, now time.Time, options []Option) *pass {
	p := &pass{snapshot: snapshot, cfg: cfg, catalog: pricing.Builtin(), now: now.UTC(), memory: memory.clone()}
	p.plan, p.actions.Again = emptyPlan(), idleInterval
	for _, option := range options {
		option(p)
	}
	return p
}

// decide works on one simulation, so each stage sees the room that the earlier
// ones took: what is under way comes first, then growth, then shrinking.
func (p *pass) decide() {
	p.survey()
	p.traceMoves()
	p.judgeHealth()
	p.matchOrders()
	p.handleFailures()
	p.simulate()

	queue := p.triage()
	p.seatOnOrders(&queue)
	p.resumeDepartures()
	p.findViolations(&queue)
	p.grow(queue)
	p.shrink()
}

// act turns the decisions into this moment's writes.
func (p *pass) act() {
	p.startDepartures()
	p.placeOrders()
	p.drain()
	p.steer()
	p.reconcileMarks()
	p.releaseLargestFirst()
	p.remember()
}

// wakeAt asks for a step no later than this.
func (p *pass) wakeAt(t time.Time) {
	if wait := t.Sub(p.now); wait > 0 {
		p.actions.Again = min(p.actions.Again, wait)
	}
}

// elapsed reports whether a wait is over, and if not asks for a step when it is.
func (p *pass) elapsed(since time.Time, wait time.Duration) bool {
	p.wakeAt(since.Add(wait))
	return !p.now.Before(since.Add(wait))
}

func (p *pass) remember() {
	stored := &p.memory.lasting
	stored.Orders = nil
	for _, o := range p.orders {
		if !o.closed {
			stored.Orders = append(stored.Orders, *o)
		}
	}
	stored.Replacements = nil
	for _, d := range p.departures {
		if d.batch != 0 {
			stored.Replacements = append(stored.Replacements, d.record())
		}
	}
	clear(stored.Pools)
	for _, pl := range p.pools {
		if !pl.history.blank() {
			stored.Pools[pl.ID] = pl.history
		}
	}
}
