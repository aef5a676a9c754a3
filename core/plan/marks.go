package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// The taints that we set. Each one's value is the Unix time at which it was.
const (
	// ReservedTaint holds a new node for the pods that it was bought for.
	ReservedTaint = "archscaler.io/reserved"
	// CandidateTaint asks the scheduler to avoid a node that is planned to go.
	CandidateTaint = "DeletionCandidateOfClusterAutoscaler"
	// DeletionTaint closes a node that is being drained.
	DeletionTaint = "ToBeDeletedByClusterAutoscaler"

	// removalAnnotation tells our candidate and deletion taints from those of a
	// stock autoscaler.
	removalAnnotation = "archscaler.io/removal"
)

// Marks are all that we keep on a node. They are reconciled from the plan in
// every step, never added and removed as events, so none can be left behind.
// Times are Unix seconds, and 0 stands for no such taint.
type Marks struct {
	HeldSince, CandidateSince int64
	// DrainingSince also cordons the node.
	DrainingSince int64
	// Reason is set along with our own candidate and deletion taints.
	Reason RemovalReason
	// KeepCordon leaves the node cordoned when a drain is undone, because someone
	// else has begun work on it.
	KeepCordon bool
}

type removalNote struct {
	Version int           `json:"version"`
	Reason  RemovalReason `json:"reason"`
}

// MarksOf reads a node's marks.
func MarksOf(node *corev1.Node) Marks {
	var m Marks
	for _, taint := range node.Spec.Taints {
		switch taint.Key {
		case ReservedTaint:
			m.HeldSince = unixOf(taint)
		case CandidateTaint:
			m.CandidateSince = unixOf(taint)
		case DeletionTaint:
			m.DrainingSince = unixOf(taint)
		}
	}
	if text, set := node.Annotations[removalAnnotation]; set {
		var note removalNote
		_ = json.Unmarshal([]byte(text), &note) // even an unreadable note shows that the taints are ours
		m.Reason = cmp.Or(note.Reason, Underused)
	}
	return m
}

// unixOf takes an unreadable time for one long ago.
func unixOf(taint corev1.Taint) int64 {
	seconds, _ := strconv.ParseInt(taint.Value, 10, 64)
	return max(seconds, 1)
}

// On returns a copy of the node with exactly these marks.
func (m Marks) On(node *corev1.Node) *corev1.Node {
	next := *node
	next.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		return t.Key == ReservedTaint || t.Key == CandidateTaint || t.Key == DeletionTaint
	})
	add := func(key string, since int64, effect corev1.TaintEffect) {
		if since != 0 {
			next.Spec.Taints = append(next.Spec.Taints, corev1.Taint{Key: key, Value: strconv.FormatInt(since, 10), Effect: effect})
		}
	}
	add(ReservedTaint, m.HeldSince, corev1.TaintEffectNoSchedule)
	add(CandidateTaint, m.CandidateSince, corev1.TaintEffectPreferNoSchedule)
	add(DeletionTaint, m.DrainingSince, corev1.TaintEffectNoSchedule)

	// A cordon that comes with the deletion taint goes with it, as with the stock autoscaler.
	if m.DrainingSince != 0 || MarksOf(node).DrainingSince != 0 && !m.KeepCordon {
		next.Spec.Unschedulable = m.DrainingSince != 0
	}
	next.Annotations = cloneMap(node.Annotations)
	delete(next.Annotations, removalAnnotation)
	if m.Reason != "" {
		note, _ := json.Marshal(removalNote{Version: 1, Reason: m.Reason}) // a struct of plain fields always encodes
		next.Annotations[removalAnnotation] = string(note)
	}
	return &next
}

func (p *pass) reconcileMarks() {
	for _, node := range p.snapshot.Nodes {
		m, have := p.byNode[node.Name], MarksOf(node.Node)
		var want Marks
		switch {
		case m != nil && m.state == Deleting:
			continue
		case m != nil && !p.leftToStock(m.pool.Declared):
			want = p.marksFor(m, have)
		case have.Reason == "":
			// Not our pool, and not our taints.
			want = Marks{CandidateSince: have.CandidateSince, DrainingSince: have.DrainingSince}
		}
		if want != have {
			want.KeepCordon = have.DrainingSince != 0 && p.maintenanceOf(node, m) != ""
			p.actions.Marks = append(p.actions.Marks, Marking{node.Node, want})
		}
	}
}

func (p *pass) marksFor(m *member, have Marks) Marks {
	var want Marks
	if p.held(m) {
		want.HeldSince = cmp.Or(have.HeldSince, p.now.Unix())
	}
	d := m.departure
	switch {
	case d == nil:
	case slices.Contains(d.draining, m):
		want.Reason, want.DrainingSince = d.reason, p.now.Unix()
		if have.Reason != "" {
			want.DrainingSince = cmp.Or(have.DrainingSince, want.DrainingSince)
		}
	case d.underWay() || !p.coolingDown():
		want.Reason, want.CandidateSince = d.reason, cmp.Or(p.unneededSince(m), p.now).Unix()
	}
	return want
}
