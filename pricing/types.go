package pricing

import (
	"maps"
	"slices"
)

// InstanceTypes lists, sorted, the types whose size the catalog has on record.
func (c *Catalog) InstanceTypes() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.card.types)), maps.Keys(c.shapes))
	slices.Sort(names)
	return slices.Compact(names)
}
