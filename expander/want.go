package expander

import (
	"cmp"
	"slices"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

// want is a request on its way to being met. Its pods are interchangeable, so
// only counts are placed, and names are dealt out at the end.
type want struct {
	Request
	size  float64 // of one pod
	left  int
	seats []seat
}

type seat struct {
	host  fit.Host
	count int
}

// wantsOf puts requests in the order in which they get free room.
func wantsOf(requests []Request) []*want {
	all, wants := make([]want, len(requests)), make([]*want, len(requests))
	for i, request := range requests {
		all[i] = want{Request: request, size: Size(request.Demand.Class().Requests), left: len(request.Pods)}
		wants[i] = &all[i]
	}
	slices.SortStableFunc(wants, func(a, b *want) int {
		if a.priority() != b.priority() {
			return cmp.Compare(b.priority(), a.priority())
		}
		if a.Demand.Seeks() != b.Demand.Seeks() { // after those that they seek
			return compareBools(a.Demand.Seeks(), b.Demand.Seeks())
		}
		return cmp.Compare(b.size, a.size)
	})
	return wants
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (w *want) priority() int32 { return w.Demand.Class().Priority }

func (w *want) seat(host fit.Host, count int) {
	w.left -= count
	w.seats = append(w.seats, seat{host, count})
}

func podsLeft(wants []*want) int {
	total := 0
	for _, w := range wants {
		total += w.left
	}
	return total
}

func priorityBands(wants []*want) [][]*want {
	var bands [][]*want
	for i, w := range wants {
		if i == 0 || w.priority() != wants[i-1].priority() {
			bands = append(bands, nil)
		}
		bands[len(bands)-1] = append(bands[len(bands)-1], w)
	}
	return bands
}

// appendPlacements deals the pods out to the seats like cards, so that the
// replicas of a workload, which stand next to each other, land apart.
func (w *want) appendPlacements(placements []Placement) []Placement {
	seats := w.mergedSeats()
	if len(seats) == 1 {
		return append(placements, Placement{Request{w.Demand, slices.Clip(w.Pods[:seats[0].count])}, seats[0].host})
	}
	pods := make([]*cluster.Pod, len(w.Pods)-w.left)
	open := make([]int, len(seats))
	for i, s := range seats {
		open[i] = len(placements)
		placements = append(placements, Placement{Request{w.Demand, pods[:0:s.count]}, s.host})
		pods = pods[s.count:]
	}
	for next := w.Pods; len(open) > 0; {
		for _, i := range open {
			placements[i].Pods, next = append(placements[i].Pods, next[0]), next[1:]
		}
		open = slices.DeleteFunc(open, func(i int) bool { return len(placements[i].Pods) == cap(placements[i].Pods) })
	}
	return placements
}

// byHost is a stable sort that moves each placement only once.
func byHost(placements []Placement) []Placement {
	keys := make([]uint64, len(placements))
	for i := range placements {
		keys[i] = uint64(placements[i].Host)<<32 | uint64(i)
	}
	slices.Sort(keys)
	sorted := slices.Clone(placements)
	for i, key := range keys {
		sorted[i] = placements[uint32(key)]
	}
	return sorted
}

func (w *want) mergedSeats() []seat {
	slices.SortFunc(w.seats, func(a, b seat) int { return cmp.Compare(a.host, b.host) })
	merged := w.seats[:0]
	for _, s := range w.seats {
		if last := len(merged) - 1; last >= 0 && merged[last].host == s.host {
			merged[last].count += s.count
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
