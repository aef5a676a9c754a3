// Package fit gives the default kube-scheduler's verdict on whether a pod may
// run on a node, in a simulation where pods and nodes can be added and the
// additions taken back.
//
// Selectors and taints are evaluated once for each pair of class and node
// shape. Resources are integer vectors. Pod affinity and spread read counts
// per topology domain, which every placement keeps current.
package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
)

// Host is a node in a simulation. Hosts are numbered in the order of their
// arrival, from 0.
type Host int32

// Sim is a cluster in which placements can be tried. It is not safe for
// concurrent use.
type Sim struct {
	dims    dimensions
	daemons []cluster.Daemon
	index   *cluster.Index

	rules    map[*cluster.Class]*rules
	shapes   map[string]*shape
	memos    map[memoKey]*memo
	topology topology

	hosts []host
	// free holds each host's vector of free resources, one after another.
	free []int64
	open []*roomIndex
	// initial counts the hosts that New made, and byName finds them.
	initial Host
	byName  map[string][]Host

	log []change
}

type host struct {
	*Mold
	// ports lists the classes here that take host ports.
	ports  []*rules
	closed bool
}

// New returns a simulation of these nodes, which become hosts in this order.
// They need not be the snapshot's own. More lists any classes that will be
// placed and are not in the snapshot.
func New(snapshot *cluster.Snapshot, nodes []*cluster.Node, more ...*cluster.Class) *Sim {
	classes := append(slices.Clip(snapshot.Classes), more...)
	s := &Sim{
		dims:    dimensionsOf(classes),
		daemons: snapshot.Daemons,
		index:   cluster.NewIndex(snapshot, more...),
		shapes:  map[string]*shape{},
		memos:   map[memoKey]*memo{},
		hosts:   make([]host, 0, len(nodes)),
		initial: Host(len(nodes)),
	}
	s.compile(classes)
	s.free = make([]int64, 0, len(nodes)*len(s.dims))
	for _, node := range nodes {
		s.Add(s.Mold(node))
	}
	s.log = s.log[:0]
	return s
}

// Hosts returns the number of hosts.
func (s *Sim) Hosts() int { return len(s.hosts) }

// Node returns the node that a host was made from.
func (s *Sim) Node(h Host) *cluster.Node { return s.hosts[h].node }

// Index finds classes by selector.
func (s *Sim) Index() *cluster.Index { return s.index }

// Free returns the room left on a host. It is valid until the next change.
func (s *Sim) Free(h Host) []int64 {
	n := len(s.dims)
	return s.free[int(h)*n : (int(h)+1)*n]
}

// Add adds a host, with the pods of the mold's node and those of the
// DaemonSets that it lacks.
func (s *Sim) Add(m *Mold) Host {
	h := Host(len(s.hosts))
	s.hosts = append(s.hosts, host{Mold: m})
	s.free = append(s.free, m.room...)
	s.topology.enter(m, h, 1)
	for _, resident := range m.residents {
		s.occupy(resident.rules, h, resident.count)
	}
	s.reindex(h)
	s.record(change{kind: added, host: h})
	return h
}

// Place puts n pods on a host, whether or not they fit.
func (s *Sim) Place(d Demand, h Host, n int) {
	s.move(d.rules, h, int32(n))
	s.record(change{kind: placed, rules: d.rules, host: h, count: int32(n)})
}

// Take takes n pods off a host.
func (s *Sim) Take(d Demand, h Host, n int) { s.Place(d, h, -n) }

// Close keeps further pods off a host. Like a cordoned node, it still counts as
// a topology domain.
func (s *Sim) Close(h Host) {
	if !s.hosts[h].closed {
		s.setClosed(h, true)
		s.record(change{kind: closed, host: h})
	}
}

// Closed reports whether a host was closed.
func (s *Sim) Closed(h Host) bool { return s.hosts[h].closed }

func (s *Sim) setClosed(h Host, closed bool) {
	s.hosts[h].closed = closed
	s.reindex(h)
}

func (s *Sim) move(r *rules, h Host, n int32) {
	free := s.Free(h)
	for i, need := range r.need {
		free[i] -= need * int64(n)
	}
	s.occupy(r, h, n)
	s.reindex(h)
}

// occupy records all effects of n more pods on a host but for their requests.
func (s *Sim) occupy(r *rules, h Host, n int32) {
	host := &s.hosts[h]
	s.attach(r, h, n)
	for _, c := range r.feeds {
		c.add(host.Mold, h, n)
	}
	if len(r.class.Ports) == 0 {
		return
	}
	for ; n > 0; n-- {
		host.ports = append(host.ports, r)
	}
	for ; n < 0; n++ {
		if i := slices.Index(host.ports, r); i >= 0 {
			host.ports = slices.Delete(host.ports, i, i+1)
		}
	}
}

func (s *Sim) reindex(h Host) {
	if host, free := &s.hosts[h], s.Free(h); host.closed || free[Pods] <= 0 {
		host.open.set(h, noRoom)
	} else {
		host.open.set(h, roomOf(free))
	}
}

// Next returns the first open host, from this one on, where a pod fits.
func (s *Sim) Next(d Demand, from Host) (Host, bool) {
	return s.next(d, from, func(h Host) bool { return s.Check(d, h) == Fits })
}

// NextIgnoringDomains is Next without the rules that span hosts, such as zone
// spread, whose verdict changes as pods are placed elsewhere.
func (s *Sim) NextIgnoringDomains(d Demand, from Host) (Host, bool) {
	return s.next(d, from, func(h Host) bool { return s.CheckHost(d, h) == Fits })
}

func (s *Sim) next(d Demand, from Host, fits func(Host) bool) (Host, bool) {
	if hosts, pinned := s.Pinned(d); pinned {
		if i := slices.IndexFunc(hosts, func(h Host) bool { return h >= from && fits(h) }); i >= 0 {
			return hosts[i], true
		}
		from = max(from, s.initial)
	}
	need, first := roomOf(d.need), Host(len(s.hosts))
	for _, x := range s.open {
		if d.Arch != 0 && x.arch != 0 && !d.Arch.Overlaps(x.arch) {
			continue
		}
		if h, found := x.first(from, first, need, fits); found {
			first = h
		}
	}
	return first, int(first) < len(s.hosts)
}

// Fill places up to n pods on a host, as many as fit, and returns how many.
func (s *Sim) Fill(d Demand, h Host, n int) int {
	if d.Plain() {
		if s.Check(d, h) != Fits {
			return 0
		}
		n = min(n, Holds(s.Free(h), d.need))
		s.Place(d, h, n)
		return n
	}
	placed := 0
	for ; placed < n && s.Check(d, h) == Fits; placed++ {
		s.Place(d, h, 1)
	}
	return placed
}

// ResourceName names one position of the vectors.
func (s *Sim) ResourceName(i int) corev1.ResourceName { return s.dims[i] }
