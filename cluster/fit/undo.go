package fit

import "slices"

// Mark is a point in a simulation's history.
type Mark int

type change struct {
	kind    changeKind
	host    Host
	count   int32
	rules   *rules
	mold    *Mold
	counter *counter
}

type changeKind uint8

const (
	added changeKind = iota
	placed
	closed
	promised
	anticipated
)

func (s *Sim) record(c change) {
	if len(s.log) == cap(s.log) {
		s.log = slices.Grow(s.log, len(s.log)) // append would copy a long log five times over
	}
	s.log = append(s.log, c)
}

// Mark returns the present point, for Rollback.
func (s *Sim) Mark() Mark { return Mark(len(s.log)) }

// Rollback takes back every change since the mark.
func (s *Sim) Rollback(to Mark) {
	for i := len(s.log) - 1; i >= int(to); i-- {
		switch c := s.log[i]; c.kind {
		case added:
			s.dropLastHost()
		case placed:
			s.move(c.rules, c.host, -c.count)
		case closed:
			s.setClosed(c.host, false)
		case promised:
			c.rules.promise(c.mold, -c.count)
		case anticipated:
			c.counter.forgetLastAnticipated()
		}
	}
	s.log = s.log[:to]
}

func (s *Sim) dropLastHost() {
	h := Host(len(s.hosts) - 1)
	m := s.hosts[h].Mold
	for _, resident := range m.residents {
		s.occupy(resident.rules, h, -resident.count)
	}
	s.topology.enter(m, h, -1)
	m.open.set(h, noRoom)
	s.hosts, s.free = s.hosts[:h], s.free[:int(h)*len(s.dims)]
}
