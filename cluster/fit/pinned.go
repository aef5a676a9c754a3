package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
)

// A pod that names its node, or has a local volume, is a class of its own. It
// looks its hosts up, since trying them all would take pods times nodes.

func namedNodes(class *cluster.Class) []string {
	for i := range class.Volumes.Selections {
		if names := class.Volumes.Selections[i].Nodes; len(names) > 0 {
			return names
		}
	}
	return class.Selection.Nodes
}

// Pinned returns, in order, the only hosts that a demand can suit among those
// that the simulation began with. It reports false if the demand names none.
func (s *Sim) Pinned(d Demand) (hosts []Host, pinned bool) {
	if len(d.named) == 0 {
		return nil, false
	}
	if s.byName == nil {
		s.byName = make(map[string][]Host, s.initial)
		for h := range s.initial {
			for _, name := range []string{s.Node(h).Name, s.Node(h).Labels[corev1.LabelHostname]} {
				s.byName[name] = append(s.byName[name], h)
			}
		}
	}
	for _, name := range d.named {
		hosts = append(hosts, s.byName[name]...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), true
}
