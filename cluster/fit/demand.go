package fit

import (
	"slices"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
)

// Demand is a class, with the planner's own conditions on top of the
// scheduler's.
type Demand struct {
	*rules
	// Arch limits the architectures of its hosts, unless it is empty.
	Arch arch.Set
	// insisted holds the preferences that count as requirements.
	insisted softSet
}

// Demand returns exactly what the scheduler requires for a class.
func (s *Sim) Demand(class *cluster.Class) Demand { return Demand{rules: s.rules[class]} }

// Class returns the class of the demand's pods.
func (d Demand) Class() *cluster.Class { return d.class }

// Need returns the resource vector of one pod.
func (d Demand) Need() []int64 { return d.need }

// Prefers reports whether the class has soft constraints.
func (d Demand) Prefers() bool { return len(d.preferences) > 0 }

// Relaxed returns the demand with no preference as a requirement.
func (d Demand) Relaxed() Demand {
	d.insisted = 0
	return d
}

// Insist turns preferences into requirements, the most important first, and
// keeps each one with which the demand is still possible.
func (d Demand) Insist(possible func(Demand) bool) Demand {
	for _, p := range d.preferences {
		stricter := d
		if stricter.insisted |= p.bit; stricter != d && possible(stricter) {
			d = stricter
		}
	}
	return d
}

func (d Demand) applies(soft softSet) bool { return soft == 0 || d.insisted&soft != 0 }

// Plain reports whether only resources limit how many such pods share a host.
func (d Demand) Plain() bool {
	return len(d.hostChecks) == 0 && len(d.domainChecks) == 0 && len(d.class.Ports) == 0 && len(d.attachments) == 0
}

// Clings reports whether the class seeks, or is sought by, pods on its own host.
func (d Demand) Clings() bool {
	return d.sought || slices.ContainsFunc(d.affinity, func(c *counter) bool { return c.key == hostKey })
}

// Seeks reports whether the class has required pod affinity.
func (d Demand) Seeks() bool { return len(d.affinity) > 0 }

// Related reports whether the verdict for such a pod can improve as other pods
// are placed.
func (d Demand) Related() bool {
	eases := func(c check) bool { return !c.repels() && d.applies(c.soft) }
	return slices.ContainsFunc(d.hostChecks, eases) || slices.ContainsFunc(d.domainChecks, eases)
}

// PerHost returns how many such pods may share a new host, or 0 for any number.
// A spread over hosts is measured against an empty one.
func (d Demand) PerHost() int {
	if len(d.class.Ports) > 0 {
		return 1
	}
	limit := 0
	for _, c := range d.hostChecks {
		if c.verdict == PodAffinity || !d.applies(c.soft) || !slices.Contains(d.feeds, c.counter) {
			continue
		}
		if n := int(max(c.maxSkew, 1)); limit == 0 || n < limit {
			limit = n
		}
	}
	return limit
}

// Rivals returns, for each demand, the others that should not share a new host
// with it, in ascending order.
func Rivals(demands []Demand) [][]int {
	feeders, listeners := map[*counter][]int{}, map[int32][]int{}
	for i, d := range demands {
		for _, c := range d.feeds {
			if c.key == hostKey {
				feeders[c] = append(feeders[c], i)
			}
		}
		for _, port := range d.class.Ports {
			listeners[port.Port] = append(listeners[port.Port], i)
		}
	}
	rivals := make([][]int, len(demands))
	separate := func(i, j int) {
		if i != j {
			rivals[i], rivals[j] = append(rivals[i], j), append(rivals[j], i)
		}
	}
	for i, d := range demands {
		for _, c := range d.hostChecks {
			if c.verdict != PodAffinity && d.applies(c.soft) {
				for _, j := range feeders[c.counter] {
					separate(i, j)
				}
			}
		}
		for _, port := range d.class.Ports {
			for _, j := range listeners[port.Port] {
				if d.clashes(demands[j].rules) {
					separate(i, j)
				}
			}
		}
	}
	for i := range rivals {
		slices.Sort(rivals[i])
		rivals[i] = slices.Compact(rivals[i])
	}
	return rivals
}

func (r *rules) clashes(other *rules) bool {
	for _, port := range r.class.Ports {
		if slices.ContainsFunc(other.class.Ports, port.Clashes) {
			return true
		}
	}
	return false
}
