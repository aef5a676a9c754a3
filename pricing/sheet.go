package pricing

import "maps"

// Sheet holds list prices and shapes, from a cloud or from a price file.
type Sheet struct {
	// Shapes are by instance type.
	Shapes map[string]Shape
	Prices map[Offer]Price
}

// Over returns a new sheet that has what s has, and the rest from base.
func (s Sheet) Over(base Sheet) Sheet {
	return Sheet{Shapes: over(s.Shapes, base.Shapes), Prices: over(s.Prices, base.Prices)}
}

func over[K comparable, V any](top, base map[K]V) map[K]V {
	merged := make(map[K]V, max(len(top), len(base)))
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}
