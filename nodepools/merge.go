package nodepools

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Merge makes one list, sorted by ID, of the pools of several inventories. A
// pool and its mirror become one, and no two pools keep the same Name.
func Merge(declared []*Declared) []*Declared {
	byID := make(map[ID]*Declared, len(declared))
	for _, d := range declared {
		byID[d.ID] = d
	}
	for _, d := range declared {
		switch mirror := byID[d.Mirror]; {
		case mirror == nil:
		case d.Ceded:
			byID[mirror.ID] = mirror.succeeding(d)
			delete(byID, d.ID)
		default:
			delete(byID, mirror.ID)
		}
	}
	pools := make([]*Declared, 0, len(byID))
	for _, d := range byID {
		pools = append(pools, d)
	}
	slices.SortFunc(pools, func(a, b *Declared) int { return cmp.Compare(a.ID, b.ID) })
	renameNamesakes(pools, func(d *Declared) string { return d.Object.Namespace + "/" + d.Name })
	renameNamesakes(pools, func(d *Declared) string { return string(d.ID) })
	return pools
}

// succeeding fills in what only the pool that ceded its authority states, such
// as the bounds from a MachineAutoscaler.
func (d Declared) succeeding(ceded *Declared) *Declared {
	if d.Bounds == (Bounds{}) {
		d.Bounds = ceded.Bounds
	}
	if d.Offer.InstanceType == "" {
		d.Offer, d.Spec = ceded.Offer, ceded.Spec
	}
	if len(d.Taints) == 0 {
		d.Taints = ceded.Taints
	}
	d.Offer.Region = cmp.Or(d.Offer.Region, ceded.Offer.Region)
	d.PlatformLabels = labels.Merge(ceded.PlatformLabels, d.PlatformLabels)
	return &d
}

func renameNamesakes(pools []*Declared, longer func(*Declared) string) {
	bearers := make(map[string]int, len(pools))
	for _, d := range pools {
		bearers[d.Name]++
	}
	for i, d := range pools {
		if bearers[d.Name] > 1 {
			renamed := *d
			renamed.Name = longer(d)
			pools[i] = &renamed
		}
	}
}
