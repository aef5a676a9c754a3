package fit

import "slices"

// Verdict is Fits, or the first rule that keeps a pod off a node. Rules are
// listed in the order in which they are tried, so a greater verdict is a nearer miss.
type Verdict uint8

// The verdicts.
const (
	Fits Verdict = iota
	NodeSelector
	// Architecture is the planner's own condition, Demand.Arch.
	Architecture
	Taint
	VolumeTopology
	NodePreference
	Resources
	HostPorts
	// VolumeConflict is a disk or a ReadWriteOncePod claim that another pod uses.
	VolumeConflict
	PodAntiAffinity
	PodAffinity
	Spread
	Closed
)

func (v Verdict) String() string {
	return [...]string{
		"fits", "node selector", "architecture", "taint", "volume topology", "preferred node affinity",
		"resources", "host ports", "a volume in use", "pod anti-affinity", "pod affinity", "topology spread", "closed",
	}[v]
}

// Check gives the verdict on one more pod on a host.
func (s *Sim) Check(d Demand, h Host) Verdict {
	if v := s.CheckHost(d, h); v != Fits {
		return v
	}
	return d.checkAll(d.domainChecks, s.hosts[h].Mold, h)
}

// CheckHost is Check without the rules that span hosts, such as zone spread.
func (s *Sim) CheckHost(d Demand, h Host) Verdict {
	host := &s.hosts[h]
	if v := d.Suits(host.Mold); v != Fits {
		return v
	}
	switch {
	case d.lacks(s.Free(h), func(users *counter) bool { return users.counts.at(domain(h)) > 0 }):
		return Resources
	case len(d.class.Ports) > 0 && slices.ContainsFunc(host.ports, d.clashes):
		return HostPorts
	case host.closed:
		return Closed
	}
	return d.checkAll(d.hostChecks, host.Mold, h)
}

// Suits gives the verdict of a node's labels and taints alone.
func (d Demand) Suits(m *Mold) Verdict {
	switch {
	case !d.selection.holds(m):
		return NodeSelector
	case d.Arch != 0 && m.node.Arch != 0 && !d.Arch.Overlaps(m.node.Arch):
		return Architecture
	case !d.taints.holds(m):
		return Taint
	}
	for _, volume := range d.volumes {
		if !volume.holds(m) {
			return VolumeTopology
		}
	}
	for _, preferred := range d.preferredNodes {
		if d.applies(preferred.soft) && !preferred.holds(m) {
			return NodePreference
		}
	}
	return Fits
}

// Admits gives the verdict on a pod alone on a new host of this mold, leaving
// out all that depends on the rest of the cluster.
func (d Demand) Admits(m *Mold) Verdict {
	if v := d.Suits(m); v != Fits {
		return v
	}
	if d.lacks(m.room, m.feeds) {
		return Resources
	}
	for _, resident := range m.residents {
		if d.clashes(resident.rules) {
			return HostPorts
		}
	}
	for _, c := range d.hostChecks {
		if c.repels() && d.applies(c.soft) && m.feeds(c.counter) {
			return c.verdict
		}
	}
	return Fits
}

func (d Demand) checkAll(checks []check, m *Mold, h Host) Verdict {
	for i := range checks {
		if c := &checks[i]; d.applies(c.soft) && !d.passes(c, c.counter.domain(m, h)) {
			return c.verdict
		}
	}
	return Fits
}

func (d Demand) passes(c *check, at domain) bool {
	if at == noDomain {
		return c.repels()
	}
	count := c.counter.counts.at(at)
	switch c.verdict {
	case PodAntiAffinity, VolumeConflict:
		return count == 0
	case PodAffinity:
		return count > 0 || d.goesFirst()
	default:
		return count+c.self <= c.maxSkew || count+c.self-c.counter.minimum(c.minDomains) <= c.maxSkew
	}
}

// goesFirst lets the first of some pods that seek each other land anywhere.
func (r *rules) goesFirst() bool {
	return r.selfAffine && !slices.ContainsFunc(r.affinity, func(c *counter) bool { return c.counts.occupied > 0 })
}

// Honours reports whether a host meets the preferences that the demand insists
// on, whatever the requirements say.
func (s *Sim) Honours(d Demand, h Host) bool {
	m := s.hosts[h].Mold
	broken := func(c check) bool {
		return d.insisted&c.soft != 0 && !d.passes(&c, c.counter.domain(m, h))
	}
	return !slices.ContainsFunc(d.hostChecks, broken) && !slices.ContainsFunc(d.domainChecks, broken) &&
		!slices.ContainsFunc(d.preferredNodes, func(p preferredNodes) bool { return d.applies(p.soft) && !p.holds(m) })
}
