package expander

import (
	"slices"

	"github.com/archscaler/archscaler/cluster/fit"
)

// Reservation is room on a host that an earlier plan meant for some pods.
type Reservation struct {
	Host fit.Host
	// Slot is that of the pods' class.
	Slot  string
	Count int
}

// Seat puts pods back on the room that was reserved for them. Filling free room
// afresh would rarely find so tight a packing again, and buy for the rest.
func (e *Expander) Seat(requests []Request, reservations []Reservation) Outcome {
	if len(reservations) == 0 {
		return Outcome{Left: requests}
	}
	wants := wantsOf(requests)
	bySlot := map[string][]*want{}
	for _, w := range wants {
		bySlot[w.Demand.Class().Slot] = append(bySlot[w.Demand.Class().Slot], w)
	}
	open := slices.Clone(reservations)
	// A spread lets pods in only zone by zone, so go round until none moves.
	for progress := true; progress; {
		progress = false
		for i := range open {
			r := &open[i]
			for _, w := range bySlot[r.Slot] {
				if n := min(r.Count, w.left); n > 0 {
					if n = e.sim.Fill(w.Demand, r.Host, n); n > 0 {
						w.seat(r.Host, n)
						r.Count, progress = r.Count-n, true
					}
				}
			}
		}
		open = slices.DeleteFunc(open, func(r Reservation) bool { return r.Count == 0 })
	}
	return outcomeOf(wants)
}
