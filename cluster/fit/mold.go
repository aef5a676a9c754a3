package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
)

// Mold is a node made ready for a simulation, from which any number of hosts
// can be added.
type Mold struct {
	node  *cluster.Node
	shape *shape
	room  []int64
	open  *roomIndex
	// nameless is set if the node lacks the hostname label.
	nameless bool
	// residents are the pods here that matter beyond their resources.
	residents []resident
}

type resident struct {
	rules *rules
	count int32
}

// shape is what nodes have in common that differ only in name, size and pods.
type shape struct {
	id int
	// domains has the shape's domain for each topology key.
	domains []domain
}

// Mold prepares a node. Each DaemonSet that would run on it, and has no pod
// there yet, takes its room.
func (s *Sim) Mold(node *cluster.Node) *Mold {
	m := &Mold{node: node, shape: s.shapeOf(node), room: s.dims.room(node), open: s.roomIndexOf(node.Arch)}
	_, named := node.Labels[corev1.LabelHostname]
	m.nameless = !named
	m.residents = make([]resident, 0, len(node.Groups))
	for _, group := range node.Groups {
		m.settle(s.rules[group.Class], len(group.Pods))
	}
	for _, daemon := range s.daemons {
		r := s.rules[daemon.Class]
		if r.selection.holds(m) && r.taints.holds(m) && !slices.Contains(node.Daemons, daemon.Owner) {
			for i, need := range r.need {
				m.room[i] -= need
			}
			m.settle(r, 1)
		}
	}
	return m
}

// Node returns the node that the mold was made from.
func (m *Mold) Node() *cluster.Node { return m.node }

// Room returns what a new host of this mold has free.
func (m *Mold) Room() []int64 { return m.room }

// feeds reports whether a new host of this mold adds to a counter.
func (m *Mold) feeds(c *counter) bool {
	return c.domain(m, 0) != noDomain && slices.ContainsFunc(m.residents, func(r resident) bool { return slices.Contains(r.rules.feeds, c) })
}

func (m *Mold) settle(r *rules, count int) {
	if len(r.feeds) > 0 || len(r.class.Ports) > 0 {
		m.residents = append(m.residents, resident{r, int32(count)})
	}
}

func (s *Sim) shapeOf(node *cluster.Node) *shape {
	sh := s.shapes[node.Shape]
	if sh == nil {
		sh = &shape{id: len(s.shapes), domains: s.topology.domainsOf(node.Labels)}
		s.shapes[node.Shape] = sh
	}
	return sh
}
