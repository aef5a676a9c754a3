package expander

import (
	"slices"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

// maxSwapTrials bounds the search for one workload.
const maxSwapTrials = 512

// Separate moves one replica of each workload that landed whole on one host to
// another of the placements' hosts, where free room or a swap allows. That
// costs nothing, and one lost node is then no outage. It returns the placements
// by host.
func (e *Expander) Separate(placed []Placement) []Placement {
	s := separation{sim: e.sim, placed: placed, homes: homesOf(placed)}
	for i := range placed {
		for j := 0; j < len(s.placed[i].Pods); j++ {
			if home := s.homes[s.placed[i].Pods[j].Workload]; home.pods > 1 && !home.apart && !home.tried {
				home.tried = true
				if movable(s.placed[i].Demand) && s.relocate(i, j) {
					home.apart = true
					j--
				}
			}
		}
	}
	return byHost(slices.DeleteFunc(s.placed, func(p Placement) bool { return len(p.Pods) == 0 }))
}

type separation struct {
	sim    *fit.Sim
	placed []Placement
	homes  map[cluster.Owner]*home
	// cursor makes each search start where the last one ended.
	cursor int
}

// home is where a workload's pods were put.
type home struct {
	host         fit.Host
	pods         int
	apart, tried bool
}

func homesOf(placed []Placement) map[cluster.Owner]*home {
	homes := map[cluster.Owner]*home{}
	for _, p := range placed {
		var h *home
		for i, pod := range p.Pods {
			if i == 0 || pod.Workload != p.Pods[i-1].Workload {
				if h = homes[pod.Workload]; h == nil {
					h = &home{host: p.Host}
					homes[pod.Workload] = h
				}
			}
			h.pods++
			h.apart = h.apart || h.host != p.Host
		}
	}
	return homes
}

// movable leaves out pods on whose place the validity of others' rests.
func movable(d fit.Demand) bool { return !d.Clings() && !d.Zonal() && !d.Related() }

// relocate finds another host for one pod of a placement.
func (s *separation) relocate(from, pod int) bool {
	for range min(len(s.placed), maxSwapTrials) {
		s.cursor = (s.cursor + 1) % len(s.placed)
		other := s.placed[s.cursor]
		if other.Host == s.placed[from].Host || len(other.Pods) == 0 {
			continue
		}
		if s.exchange(from, other.Host, nil) {
			s.move(from, pod, other.Host)
			return true
		}
		// A pod that leaves a sibling behind cannot bring its own workload together.
		spare := len(other.Pods) > 1 && other.Pods[0].Workload == other.Pods[1].Workload
		if (spare || s.homes[other.Pods[0].Workload].pods == 1) && movable(other.Demand) && s.exchange(from, other.Host, &other.Demand) {
			s.move(s.cursor, 0, s.placed[from].Host)
			s.move(from, pod, other.Host)
			return true
		}
	}
	return false
}

// exchange moves one pod of a placement in the simulation, and one of back the
// other way if that is set.
func (s *separation) exchange(from int, to fit.Host, back *fit.Demand) bool {
	p, mark := s.placed[from], s.sim.Mark()
	if p.Demand.Suits(s.sim.MoldOf(to)) != fit.Fits {
		return false
	}
	s.sim.Take(p.Demand, p.Host, 1)
	if back != nil {
		s.sim.Take(*back, to, 1)
	}
	if s.sim.Fill(p.Demand, to, 1) == 1 && (back == nil || s.sim.Fill(*back, p.Host, 1) == 1) {
		return true
	}
	s.sim.Rollback(mark)
	return false
}

func (s *separation) move(from, pod int, to fit.Host) {
	p := &s.placed[from]
	moved := Placement{Request{p.Demand, []*cluster.Pod{p.Pods[pod]}}, to}
	p.Pods = slices.Delete(slices.Clone(p.Pods), pod, pod+1)
	s.placed = append(s.placed, moved)
}
