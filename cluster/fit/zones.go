package fit

import (
	"math"
	"slices"
)

// This file lets a planner share pods out among zones, or the domains of any
// other key but the hostname, before it knows which nodes it will add there.

// Zonal reports whether it matters, to the class or to others, in which domain
// its pods land.
func (d Demand) Zonal() bool {
	return slices.ContainsFunc(d.domainChecks, func(c check) bool { return d.applies(c.soft) }) ||
		slices.ContainsFunc(d.feeds, func(c *counter) bool { return c.key != hostKey })
}

// MaxNominees returns how many such pods may be nominated to one node. The
// scheduler counts a node's nominees into its zone before it tries a pod there,
// so more than the skew would keep each other out.
func (d Demand) MaxNominees() int {
	most := math.MaxInt
	for _, c := range d.domainChecks {
		if c.verdict == Spread && c.soft == 0 && c.self == 1 {
			most = min(most, int(c.maxSkew))
		}
	}
	return most
}

// SameDomains reports whether two nodes are alike in all the domains that
// matter to the demand.
func (d Demand) SameDomains(a, b *Mold) bool {
	differ := func(c *counter) bool {
		return c.key != hostKey && a.shape.domains[c.key] != b.shape.domains[c.key]
	}
	return !slices.ContainsFunc(d.feeds, differ) &&
		!slices.ContainsFunc(d.domainChecks, func(c check) bool { return differ(c.counter) })
}

// MoldOf returns the mold that a host was made from.
func (s *Sim) MoldOf(h Host) *Mold { return s.hosts[h].Mold }

// CheckDomains gives the verdict of the rules that span hosts on one more pod
// in the domains of this mold.
func (d Demand) CheckDomains(m *Mold) Verdict { return d.checkAll(d.domainChecks, m, 0) }

// Anticipate makes a mold's domains count for the demand's spread constraints,
// although they may have no host yet.
func (s *Sim) Anticipate(d Demand, m *Mold) {
	for _, c := range d.domainChecks {
		if c.verdict != Spread || !c.counter.scope.includes(m) {
			continue
		}
		if at := m.domain(c.counter.key, 0); !slices.Contains(c.counter.anticipated, at) {
			c.counter.anticipated = append(c.counter.anticipated, at)
			s.record(change{kind: anticipated, counter: c.counter})
		}
	}
}

// Promise counts n pods into a mold's domains, on no host in particular.
func (s *Sim) Promise(d Demand, m *Mold, n int) {
	d.promise(m, int32(n))
	s.record(change{kind: promised, rules: d.rules, mold: m, count: int32(n)})
}

func (r *rules) promise(m *Mold, n int32) {
	for _, c := range r.feeds {
		if c.key != hostKey {
			c.add(m, 0, n)
		}
	}
}
