// Package suggest finds the MachineSets that a cluster lacks. A rough estimate
// narrows the catalog down, and every figure that it reports comes from a whole plan.
package suggest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

const (
	hoursPerMonth = 730
	// minGain is the share of the bill that an addition must save. Less is within
	// what the search for a mix may miss anyway.
	minGain = 0.005
)

// Input is what advice is made from.
type Input struct {
	Snapshot    *cluster.Snapshot
	MachineSets *MachineSets
	Config      config.Config
	Now         time.Time
	Catalog     *pricing.Catalog
	// Options are those of the plan to improve on.
	Options []plan.Option
	// Most limits the additions.
	Most int
	// Progress, if set, is told how many plans have been made.
	Progress func(plans int)
}

// Advice is the pools to add. Money is USD per hour, unless a name says otherwise.
type Advice struct {
	// HourlyCost is the planned cost with the pools that there are.
	HourlyCost float64    `json:"hourlyCost"`
	Additions  []Addition `json:"additions"`
	// Needs is what the user must see to before applying the manifests.
	Needs    []string   `json:"needs"`
	Warnings []string   `json:"warnings"`
	Input    plan.Input `json:"input,omitzero"`
}

// Addition is one instance type, in each zone of the pools that it is derived
// from. Its figures hold on top of the additions before it.
type Addition struct {
	InstanceType string  `json:"instanceType"`
	Arch         string  `json:"arch"`
	Spot         bool    `json:"spot"`
	Price        float64 `json:"price"`
	// HourlyCost is the planned cost with this addition.
	HourlyCost float64 `json:"hourlyCost"`
	// MonthlySaving is the fall in that cost. It is net of the nodes for
	// PodsPlaced, the pods that had no place before, and so may be negative.
	MonthlySaving float64 `json:"monthlySaving"`
	PodsPlaced    int     `json:"podsPlaced"`
	// Nodes counts those that the plan with all additions buys.
	Nodes int    `json:"nodes"`
	Pools []Pool `json:"pools"`
}

// Pool is one MachineSet to create.
type Pool struct {
	Name        string `json:"name"`
	DerivedFrom string `json:"derivedFrom"`
	// Manifest is YAML.
	Manifest string `json:"manifest"`
}

// search is the working state of Make.
type search struct {
	Input
	start *trial
	plans int
}

// Make adds, one at a time, whichever candidate gains most.
func Make(ctx context.Context, in Input) (*Advice, error) {
	s := &search{Input: in}
	s.start = s.try(nil)
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	chain := []*trial{s.start}
	// A later addition can make an earlier one idle and free its place, so the
	// rounds have a limit of their own.
	for round := 0; round < 2*in.Most && len(chain) <= in.Most; round++ {
		next := s.improve(ctx, chain[len(chain)-1], candidates)
		if next == nil {
			break
		}
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return slices.Contains(next.added, c) })
		chain = s.withoutIdle(append(chain, next))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.advice(chain)
}

// improve returns nil if no addition is worth it.
func (s *search) improve(ctx context.Context, last *trial, candidates []*candidate) (best *trial) {
	bar := last.burden - minGain*last.plan.HourlyCost.After
	for _, c := range s.shortlist(last, candidates) {
		if ctx.Err() != nil {
			return nil
		}
		next := s.try(append(slices.Clip(last.added), c))
		if next.burden < bar && next.nodesOf(c) > 0 && next.soundAfter(last) {
			best, bar = next, next.burden
		}
	}
	return best
}

// withoutIdle drops the additions from which the last plan buys nothing, and
// works the figures out anew.
func (s *search) withoutIdle(chain []*trial) []*trial {
	last := chain[len(chain)-1]
	used := slices.DeleteFunc(slices.Clone(last.added), func(c *candidate) bool { return last.nodesOf(c) == 0 })
	if len(used) == len(last.added) {
		return chain
	}
	shorter := []*trial{s.start}
	for i := range used {
		shorter = append(shorter, s.try(used[:i+1]))
	}
	if !shorter[len(used)].soundAfter(last) {
		return chain
	}
	return shorter
}

func (s *search) try(added []*candidate) *trial {
	snapshot := *s.Snapshot
	snapshot.Pools = slices.Clone(snapshot.Pools)
	for _, c := range added {
		for _, d := range c.drafts {
			snapshot.Pools = append(snapshot.Pools, d.declared)
		}
	}
	slices.SortFunc(snapshot.Pools, func(a, b *nodepools.Declared) int { return cmp.Compare(a.ID, b.ID) })
	p := plan.Make(&snapshot, s.Config, s.Now, append(slices.Clip(s.Options), plan.WithCatalog(s.Catalog))...)
	if s.plans++; s.Progress != nil {
		s.Progress(s.plans)
	}
	return s.judge(added, p)
}

func (s *search) advice(chain []*trial) (*Advice, error) {
	last := chain[len(chain)-1]
	a := &Advice{HourlyCost: s.start.plan.HourlyCost.After, Additions: []Addition{}, Needs: s.needs(last.added), Warnings: s.warnings(last)}
	for i, c := range last.added {
		before, after := chain[i].plan, chain[i+1].plan
		addition := Addition{
			InstanceType: c.instanceType, Arch: c.shape.Arch.String(), Spot: c.drafts[0].declared.Offer.Spot, Price: c.price.Hourly,
			HourlyCost:    after.HourlyCost.After,
			MonthlySaving: math.Round(100*hoursPerMonth*(before.HourlyCost.After-after.HourlyCost.After)) / 100,
			PodsPlaced:    len(before.Unschedulable) - len(after.Unschedulable), Nodes: last.nodesOf(c),
		}
		for _, d := range c.drafts {
			manifest, err := manifestOf(d.set)
			if err != nil {
				return nil, fmt.Errorf("MachineSet %s: %w", d.set.Name, err)
			}
			addition.Pools = append(addition.Pools, Pool{d.set.Name, d.model.Name, manifest})
		}
		a.Additions = append(a.Additions, addition)
	}
	return a, nil
}
