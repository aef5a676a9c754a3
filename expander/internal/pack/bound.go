package pack

// LowerBound returns a cost below which no solution places all items. Items
// that fit no bin on sale do not count.
func LowerBound(p Problem) float64 {
	if len(p.Items) == 0 || len(p.Bins) == 0 {
		return 0
	}
	m := presolve(p)
	quotes, parts := m.survey()
	sum := 0.0
	for _, part := range parts {
		dearest := 0.0
		for _, d := range part.demand {
			dearest = max(dearest, p.Bins[m.kinds[quotes[d.Item].first].members[0]].Cost)
		}
		sum += dearest
	}
	return sum
}
