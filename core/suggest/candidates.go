package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// minMaxSize is the least maximum that a new pool gets.
const minMaxSize = 10

// candidate is an instance type for one role, with a draft for each zone.
type candidate struct {
	instanceType string
	shape        pricing.Shape
	price        pricing.Price
	drafts       []*draft
	// oversize nodes are over twice the largest of their role. Losing one costs
	// that much more, so they are only for pods that fit nothing else.
	oversize bool
	// suits is indexed like the snapshot's classes, and room is what daemons leave.
	suits []bool
	room  cluster.Resources
}

// role is the pools that serve the same pods, whatever their type and zone.
type role []*nodepools.Pool

// roles covers the pools that can be a model for others.
func (s *search) roles() (roles []role) {
	at := map[string]int{}
	for _, status := range s.start.plan.Pools {
		pool := status.Pool
		if pool.Offer.Provider != "aws" || status.Paused != "" || s.MachineSets.of(pool) == nil {
			continue
		}
		labels := maps.Clone(pool.NodeLabels)
		maps.DeleteFunc(labels, func(key, _ string) bool {
			return strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/zone-id") || isHardwareLabel(key)
		})
		key := fmt.Sprint(labels, pool.Template.Taints, pool.Offer.Spot, pool.Offer.OS, pool.Offer.Region, pool.Options.Priority)
		if _, known := at[key]; !known {
			at[key], roles = len(roles), append(roles, nil)
		}
		roles[at[key]] = append(roles[at[key]], pool)
	}
	return roles
}

// modelsFor returns, for each zone that lacks the type, the pool to derive it from.
func (r role) modelsFor(instanceType string, shape pricing.Shape) (models []*nodepools.Pool) {
	has := map[string]bool{}
	for _, pool := range r {
		has[pool.Offer.Zone] = has[pool.Offer.Zone] || pool.Offer.InstanceType == instanceType
		if standsInFor(instanceType, pool.Offer.InstanceType) && (pool.Template.Arch == shape.Arch || pool.Offer.OS == pricing.Linux) {
			models = append(models, pool)
		}
	}
	distance := func(pool *nodepools.Pool) float64 {
		d := math.Abs(math.Log2(float64(pool.Template.Capacity.Cpu().Value()) / float64(shape.CPU)))
		if pool.Template.Arch != shape.Arch {
			d += 100
		}
		return d
	}
	models = slices.DeleteFunc(models, func(pool *nodepools.Pool) bool { return has[pool.Offer.Zone] })
	slices.SortStableFunc(models, func(a, b *nodepools.Pool) int {
		return cmp.Or(cmp.Compare(a.Offer.Zone, b.Offer.Zone), cmp.Compare(distance(a), distance(b)))
	})
	return slices.CompactFunc(models, func(a, b *nodepools.Pool) bool { return a.Offer.Zone == b.Offer.Zone })
}

func (r role) mostCPUs() (most int64) {
	for _, pool := range r {
		most = max(most, pool.Template.Capacity.Cpu().Value())
	}
	return most
}

func (s *search) candidates() (candidates []*candidate, _ error) {
	drafter, sieve := s.newDrafter(), s.newSieve()
	for _, r := range s.roles() {
		for _, instanceType := range s.Catalog.InstanceTypes() {
			c := &candidate{instanceType: instanceType, shape: s.Catalog.Shape(pricing.Offer{Provider: "aws", InstanceType: instanceType})}
			if isTooSmall(c.shape) {
				continue
			}
			c.oversize = c.shape.CPU > 2*r.mostCPUs()
			for _, model := range r.modelsFor(instanceType, c.shape) {
				d, err := drafter.draft(model, instanceType, c.shape.Arch)
				if err != nil {
					return nil, fmt.Errorf("MachineSet %s: %w", model.Name, err)
				}
				if pool := s.resolve(d); pool != nil && pricedAlike(pool, model) {
					c.drafts, c.price = append(c.drafts, d), pool.Price
					sieve.sift(c, pool.Template)
				}
			}
			if slices.Contains(c.suits, true) {
				candidates = append(candidates, c)
				sieve.bound(c)
			}
		}
	}
	return candidates, nil
}

func (s *search) resolve(d *draft) *nodepools.Pool {
	if d.declared == nil {
		return nil
	}
	pools, _, _ := nodepools.Resolve([]*nodepools.Declared{d.declared}, s.Config.PoolSettings(), s.Catalog, nodepools.Seen{})
	if len(pools) == 0 {
		return nil
	}
	return pools[0]
}

// pricedAlike reports whether a new pool's price can be held against its model's.
// One from a pool rule was meant for another type, and another region's list
// price is no match for a quote.
func pricedAlike(pool, model *nodepools.Pool) bool {
	quoted := model.Price.Origin == pricing.FromAWS || model.Price.Origin == pricing.FromFile
	return !pool.Price.Estimate && pool.Sources.Price == nodepools.Source(pool.Price.Origin) && (!pool.Price.Approximate || !quoted)
}

// sieve tells which pods a node would take, with no regard to the other nodes.
type sieve struct {
	sim     *fit.Sim
	demands []fit.Demand
	pods    map[*cluster.Class]int
}

func (s *search) newSieve() *sieve {
	v := &sieve{sim: fit.New(s.Snapshot, nil), pods: map[*cluster.Class]int{}}
	for _, class := range s.Snapshot.Classes {
		d := v.sim.Demand(class)
		d.Arch = s.archOf(class)
		v.demands = append(v.demands, d)
	}
	for group := range s.Snapshot.Groups() {
		if !group.Class.Daemon {
			v.pods[group.Class] += len(group.Pods)
		}
	}
	return v
}

// archOf is what a class's pods are known, assumed or asking to run on.
func (s *search) archOf(class *cluster.Class) arch.Set {
	if class.Arch != 0 {
		return class.Arch
	}
	set := s.Config.Arch.Assume
	for _, preferred := range class.PreferredNodes {
		set |= preferred.Arch
	}
	return set
}

func (v *sieve) sift(c *candidate, t nodepools.Template) {
	mold := v.sim.Mold(cluster.NewNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(t.Labels, labels.Set{corev1.LabelHostname: "new"})},
		Spec:       corev1.NodeSpec{Taints: t.Taints},
		Status:     corev1.NodeStatus{Allocatable: t.Allocatable},
	}, t.AttachLimits))
	if c.suits == nil {
		c.suits, c.room = make([]bool, len(v.demands)), cluster.ResourcesOf(t.Allocatable)
		c.room.MilliCPU, c.room.Memory, c.room.Pods = mold.Room()[fit.CPU], mold.Room()[fit.Memory], mold.Room()[fit.Pods]
	}
	for i, d := range v.demands {
		c.suits[i] = c.suits[i] || v.pods[d.Class()] > 0 && d.Admits(mold) == fit.Fits
	}
}

// bound lets the candidate's pools together hold all the pods that it suits.
func (v *sieve) bound(c *candidate) {
	var all cluster.Resources
	for i, d := range v.demands {
		if c.suits[i] {
			all.Add(d.Class().Requests, v.pods[d.Class()])
		}
	}
	const slack = 1.25
	for _, d := range c.drafts {
		d.setMax(max(minMaxSize, int(math.Ceil(slack*c.nodesFor(all)/float64(len(c.drafts))))))
	}
}

// nodesFor is the nodes that some requests would fill if pods could be split.
func (c *candidate) nodesFor(r cluster.Resources) float64 {
	share := func(need, room int64) float64 { return float64(need) / float64(max(room, 1)) }
	return max(share(r.MilliCPU, c.room.MilliCPU), share(r.Memory, c.room.Memory), share(r.Pods, c.room.Pods), share(r.GPUs(), c.room.GPUs()))
}
