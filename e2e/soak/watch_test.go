//go:build soak

package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

// lingering is how long a mark may last. It is several times the longest wait in the config.
const lingering = 3 * time.Minute

// mark is a state of an object that must pass.
type mark struct{ what, object string }

func (m mark) String() string { return m.object + " of the " + m.what }

// watch is what the looks so far have seen.
type watch struct {
	since      map[mark]time.Time
	marked     map[string]sets.Set[string]
	machines   sets.Set[string]
	violations sets.Set[string]
	oldest     mark
	oldestAge  time.Duration
	// ending is set once the steady workloads are being taken away.
	ending bool
}

func newWatch() watch {
	return watch{marked: map[string]sets.Set[string]{}, machines: sets.New[string](), violations: sets.New[string]()}
}

// view is the cluster at one look.
type view struct {
	nodes    []corev1.Node
	pods     []corev1.Pod
	pools    machinev1.MachineSetList
	machines machinev1.MachineList
}

// look checks all that must hold at any time.
func (s *soak) look() view {
	s.Must(s.Err())
	if exited, err := s.controller.Exited(); exited {
		s.t.Fatalf("archscaler ended by itself: %v", err)
	}
	v := view{nodes: s.Nodes(""), pods: s.Pods("")}
	s.Must(s.Client.List(s.t.Context(), &v.pools))
	s.Must(s.Client.List(s.t.Context(), &v.machines))
	s.checkLimits(v)
	s.checkMarks(v)
	if !s.watch.ending {
		s.checkWorkloads(v)
	}
	return v
}

// violated reports each violation once, with the log as it stands.
func (s *soak) violated(format string, args ...any) {
	if what := fmt.Sprintf(format, args...); !s.watch.violations.Has(what) {
		s.watch.violations.Insert(what)
		s.t.Errorf("after %s: %s\n%s%s", time.Since(s.start).Round(time.Second), what, s.Describe(), s.controller.Tail(60))
	}
}

func (s *soak) checkLimits(v view) {
	total := 0
	for _, pool := range v.pools.Items {
		total += int(*pool.Spec.Replicas)
		if peak := s.Seen.PeakReplicas(pool.Name); peak > maxPoolSize {
			s.violated("pool %s grew to %d", pool.Name, peak)
		}
	}
	if total > maxNodes {
		s.violated("the pools have %d replicas in all", total)
	}
	s.counts["seen: most nodes at once"] = max(s.counts["seen: most nodes at once"], len(v.nodes))

	// A node that is empty and on its way out disrupts nothing.
	draining, busy := 0, v.busyNodes()
	for _, node := range v.nodes {
		if plan.MarksOf(&node).DrainingSince != 0 && busy.Has(node.Name) {
			draining++
		}
	}
	if draining > maxDisrupted {
		s.violated("%d nodes are being drained at once", draining)
	}
}

func (s *soak) checkWorkloads(v view) {
	for _, breach := range s.Seen.BudgetBreaches() {
		s.violated("%s", breach)
	}
	for _, d := range s.Seen.Departures() {
		app := d.Pod.Labels["app"]
		if app == protected || !d.Evicted && slices.ContainsFunc(steady, func(w workload) bool { return w.name == app }) {
			s.violated("pod %s was taken off %s (evicted: %t)", d.Pod.Name, d.Pod.Spec.NodeName, d.Evicted)
		}
	}
	if !slices.ContainsFunc(v.pods, func(pod corev1.Pod) bool { return pod.Labels["app"] == pair && cloud.PodReady(&pod) }) {
		s.violated("%s lost its last Ready pod", pair)
	}
}

func (s *soak) checkMarks(v view) {
	w, now := &s.watch, time.Now()
	for _, machine := range v.machines.Items {
		w.machines.Insert(machine.Name)
	}
	since := map[mark]time.Time{}
	for _, m := range v.marks() {
		if since[m] = w.since[m]; since[m].IsZero() {
			since[m] = now
		}
		w.marked[m.what] = w.marked[m.what].Union(sets.New(m.object))
		age := now.Sub(since[m])
		if age > w.oldestAge {
			w.oldest, w.oldestAge = m, age
		}
		if age > lingering {
			s.violated("%s has been so for %s", m, lingering)
		}
	}
	w.since = since
}

// marks lists all that the controller has begun, or has yet to react to.
func (v view) marks() (marks []mark) {
	add := func(is bool, what, object string) {
		if is {
			marks = append(marks, mark{what, object})
		}
	}
	busy := v.busyNodes()
	for _, pod := range v.pods {
		add(pod.Spec.NodeName == "", "pending pods", pod.Name)
		add(pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != "", "nominated pods", pod.Name)
	}
	for _, node := range v.nodes {
		m := plan.MarksOf(&node)
		add(m.HeldSince != 0, "held nodes", node.Name)
		add(m.CandidateSince != 0, "candidate nodes", node.Name)
		add(m.DrainingSince != 0 || node.Spec.Unschedulable, "closed nodes", node.Name)
		add(m.Reason != "", "nodes to go as "+string(m.Reason), node.Name)
		add(!busy.Has(node.Name), "empty nodes", node.Name)
	}
	for _, machine := range v.machines.Items {
		add(machine.Status.NodeRef == nil, "machines with no node", machine.Name)
		add(marksRemoval(machine.Annotations), "machines marked for a removal", machine.Name)
	}
	for _, pool := range v.pools.Items {
		add(marksRemoval(pool.Annotations), "pools marked for a removal", pool.Name)
	}
	return marks
}

func (v view) busyNodes() sets.Set[string] {
	busy := sets.New[string]()
	for _, pod := range v.pods {
		if pod.DeletionTimestamp == nil {
			busy.Insert(pod.Spec.NodeName)
		}
	}
	return busy
}

func marksRemoval(annotations map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(annotations)), func(key string) bool {
		return strings.HasPrefix(key, "archscaler.io/") || strings.HasSuffix(key, "delete-machine")
	})
}

// unrest says how the view differs from a cluster at rest with so many pods.
func (v view) unrest(pods int) (unrest []string) {
	for _, m := range v.marks() {
		unrest = append(unrest, m.String())
	}
	if len(v.pods) != pods || slices.ContainsFunc(v.pods, func(pod corev1.Pod) bool { return !cloud.PodReady(&pod) }) {
		unrest = append(unrest, fmt.Sprintf("%d pods, not all of them wanted and Ready", len(v.pods)))
	}
	return unrest
}
