package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

const (
	// shrinkAtOnce has no waits, and replaces nothing.
	shrinkAtOnce = `
scaleDown: {unneededTime: 0s, delayAfterAdd: 0s}
consolidation: {enabled: false, maxDisruptedNodes: 100%}
`
	// severalPasses is long enough for an eviction that is due to be seen.
	severalPasses = 2 * time.Second

	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// workers is a cluster whose pool "workers" has its nodes already.
type workers struct {
	*harness.Env
	t     *testing.T
	nodes []string
}

func newWorkers(t *testing.T, nodes int) workers {
	t.Helper()
	t.Parallel()
	w := workers{Env: harness.New(t), t: t}
	w.AddPools(harness.Pool{Name: "workers", Type: "m6i.xlarge", Replicas: nodes, Max: max(nodes, 10)})
	for _, node := range w.AwaitNodes("workers", nodes) {
		w.nodes = append(w.nodes, node.Name)
	}
	return w
}

func (w workers) node(name string) *corev1.Node {
	w.t.Helper()
	var node corev1.Node
	w.Must(w.Client.Get(w.t.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

func (w workers) editNode(name string, change func(*corev1.Node)) {
	w.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	w.Edit(node, func() { change(node) })
}

func (w workers) cordon(name string, on bool) {
	w.t.Helper()
	w.editNode(name, func(n *corev1.Node) { n.Spec.Unschedulable = on })
	w.Await("the cordon's taint to follow", func() bool { return harness.HasTaint(w.node(name), corev1.TaintNodeUnschedulable) == on })
}

// pin keeps nodes by the stock annotation.
func (w workers) pin(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.editNode(name, func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, scaleDownDisabled, "true") })
	}
}

// start has the scheduler put a workload's pods on one node, with nothing that ties them to it.
func (w workers) start(node string, workload client.Object, pods int) {
	w.t.Helper()
	others := slices.DeleteFunc(slices.Clone(w.nodes), func(name string) bool { return name == node })
	for _, name := range others {
		w.cordon(name, true)
	}
	w.Create(workload)
	w.Await("the pods of "+workload.GetName()+" to run", func() bool {
		running := slices.DeleteFunc(w.Pods(workload.GetName()), func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning })
		return len(running) == pods
	})
	for _, name := range others {
		w.cordon(name, false)
	}
}

func (w workers) awaitTaint(node, key string) {
	w.t.Helper()
	w.Await(key+" on "+node, func() bool { return harness.HasTaint(w.node(node), key) })
}

func (w workers) awaitGone(node string) {
	w.t.Helper()
	w.Await(node+" to go", func() bool {
		return !slices.ContainsFunc(w.Nodes(""), func(n corev1.Node) bool { return n.Name == node })
	})
}

// awaitUnmarked waits until the nodes are open, with nothing of ours on them.
func (w workers) awaitUnmarked(names ...string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("%v to be unmarked", names), func() bool {
		return !slices.ContainsFunc(names, func(name string) bool { return marked(w.node(name)) })
	})
}

func marked(node *corev1.Node) bool {
	return node.Spec.Unschedulable || plan.MarksOf(node) != plan.Marks{}
}

// evicted returns the apps of the pods evicted so far, sorted.
func (w workers) evicted() []string {
	var apps []string
	for _, d := range w.Seen.Evictions() {
		apps = append(apps, d.Pod.Labels["app"])
	}
	slices.Sort(apps)
	return apps
}

func (w workers) wantEvicted(apps ...string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("the eviction of %v", apps), func() bool { return len(w.evicted()) >= len(apps) })
	if got := w.evicted(); !slices.Equal(got, apps) {
		w.t.Errorf("evicted %v, want %v", got, apps)
	}
}

// wantInstances requires that the pool is down to exactly these nodes, and that it never had others.
func (w workers) wantInstances(names ...string) {
	w.t.Helper()
	var got []string
	for _, node := range w.AwaitNodes("workers", len(names)) {
		got = append(got, node.Name)
	}
	if !slices.Equal(got, names) {
		w.t.Errorf("the pool has the nodes %v, want %v", got, names)
	}
	w.AwaitReplicas("workers", len(names))
}

// awaitEventOn waits for an event on an object whose message contains text.
func (w workers) awaitEventOn(name, reason, text string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("the event %s %q on %s", reason, text, name), func() bool {
		var events corev1.EventList
		w.Must(w.Client.List(w.t.Context(), &events, client.MatchingFields{"reason": reason, "involvedObject.name": name}))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
	})
}

func (w workers) awaitSeries(c *harness.Controller, series string) {
	w.t.Helper()
	w.Await("the metric "+series, func() bool { return strings.Contains(c.Get("/metrics"), "\n"+series+"\n") })
}

// whyStays returns what `archscaler plan` says keeps a node.
func (w workers) whyStays(node string) plan.Stay {
	w.t.Helper()
	out, err := testcluster.Command(w.Program(), "plan", "--kubeconfig", w.Kubeconfig(w.Config), "-o", "json").Output()
	w.Must(err)
	var printed struct{ Nodes []plan.NodeStatus }
	w.Must(json.Unmarshal(out, &printed))
	for _, n := range printed.Nodes {
		if n.Name == node {
			return n.Stays
		}
	}
	w.t.Fatalf("the plan lacks %s", node)
	return plan.Stay{}
}
