package pack

// boundRows is the most items that the relaxation takes when bins hold few things.
const boundRows = 256

// shadowBound prices items at the duals of the relaxation, which know that
// things cannot be split, and scales these down until branch and bound proves
// that no bin holds more worth than it costs. It gives up below the bound to beat.
func (s *solver) shadowBound(p part, beat float64) float64 {
	if len(p.demand) > boundRows || s.quick {
		return 0
	}
	// The fills of a first solution are the relaxation's first columns.
	first := s.greedy(p.demand)
	s.stock.takeAll(first.fills, -1)
	e := s.effortFor(p.demand, first, false)
	if len(p.demand) > e.rows && !e.sparse || s.cost(first) < mul(beat, 1+1e-6) {
		return 0
	}
	budget := max(e.dive/2, 5000)
	r := s.newRelaxation(p.demand, first.fills)
	r.restart()
	r.optimize(s.sack.work + budget)
	for row := range r.offers {
		r.offers[row].value = max(0, r.lp.duals[row])
	}
	s.deflate(r.offers, s.sack.work+budget/4)
	worth := 0.0
	for _, o := range r.offers {
		worth += times(o.count, o.value)
	}
	scale := 1.0
	for _, k := range p.kinds {
		if worth <= mul(beat, scale) || s.kinds[k].price == 0 {
			return 0
		}
		scale = s.sack.mostYield(&s.kinds[k], r.offers, scale, budget/2)
	}
	return worth / scale
}

// deflate lowers prices until it finds no fill that is worth more than its bin
// costs, or the work reaches the deadline.
func (s *solver) deflate(offers []offer, deadline int) {
	for again := true; again; {
		again = false
		for _, k := range s.active {
			price := s.kinds[k].price
			for s.sack.work < deadline && s.sack.fillWell(&s.kinds[k], offers, price, idleSteps) > mul(price, 1.0005) {
				cut(offers, s.sack.contents(nil), s.sack.value-price)
				again = true
			}
		}
	}
}

// cut takes excess off the worth of the picks. Rare items, whose duals are the
// least settled and count the least towards the bound, bear most of it.
func cut(offers []offer, picks []Share, excess float64) {
	share := func(p Share) float64 { return float64(p.Count) / float64(offers[p.Item].count) }
	sum := 0.0
	for _, p := range picks {
		sum += mul(share(p), times(p.Count, offers[p.Item].value))
	}
	for _, p := range picks {
		o := &offers[p.Item]
		o.value -= mul(o.value, min(0.5, mul(share(p), excess/sum)))
	}
}

// mostYield returns a ratio of value to price, no less than the one given, that
// no fill of kind k exceeds. The more it allows, the less there is to search.
func (s *knapsack) mostYield(k *kind, offers []offer, yield float64, steps int) float64 {
	s.reset(k, offers)
	rates := s.relax()
	s.complete()
	ceiling := s.ceiling(rates) / k.price
	for margin := 0.004; yield < ceiling; margin = mul(margin, 2) {
		complete := s.branchAndBound(rates, mul(yield, k.price), steps/4)
		if yield = max(yield, mul(s.value, 1+1e-8)/k.price); complete {
			return yield
		}
		if yield = mul(yield, 1+margin); yield > ceiling {
			return ceiling
		}
	}
	return yield
}
