package fit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
)

// memo is a test of a node's labels or taints, with its answers so far as
// bitsets over shapes. Classes with the same test share one.
type memo struct {
	test func(*corev1.Node) bool
	// byName tests cannot be answered for a whole shape.
	byName        bool
	known, passed []uint64
}

type memoKey struct {
	taints bool
	key    string
}

func (t *memo) holds(m *Mold) bool {
	if t.byName {
		return t.test(m.node.Node)
	}
	word, bit := m.shape.id/64, uint64(1)<<(m.shape.id%64)
	for word >= len(t.known) {
		t.known, t.passed = append(t.known, 0), append(t.passed, 0)
	}
	if t.known[word]&bit == 0 {
		t.known[word] |= bit
		if t.test(m.node.Node) {
			t.passed[word] |= bit
		}
	}
	return t.passed[word]&bit != 0
}

func (s *Sim) selects(selection *cluster.Selection) *memo {
	key := memoKey{key: selection.Key}
	if s.memos[key] == nil {
		s.memos[key] = &memo{test: selection.Matches, byName: selection.ByName}
	}
	return s.memos[key]
}

func (s *Sim) tolerates(tolerations *cluster.Tolerations) *memo {
	key := memoKey{taints: true, key: tolerations.Key}
	if s.memos[key] == nil {
		s.memos[key] = &memo{test: func(node *corev1.Node) bool {
			_, barred := tolerations.Barrier(node)
			return !barred
		}}
	}
	return s.memos[key]
}
