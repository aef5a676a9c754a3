package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

const (
	stockKey        = "cluster-autoscaler.kubernetes.io/"
	noConsolidation = "consolidation: {enabled: false}\n"
)

// pair is a pool of two nodes: "a", which a test is about, and "spare", which must stay.
type pair struct {
	*plantest.Cluster
	t        *testing.T
	pool     *plantest.Pool
	a, spare *corev1.Node
}

func newPair(t *testing.T) pair {
	s := pair{Cluster: plantest.New(t), t: t}
	s.Configure(noConsolidation)
	s.pool = s.Pool("amd", "m6i.xlarge")
	s.a, s.spare = s.pool.Node("a"), keepNode(s.pool.Node("spare"))
	return s
}

func keepNode(node *corev1.Node) *corev1.Node {
	node.Annotations[stockKey+"scale-down-disabled"] = "true"
	return node
}

// web runs two small replicas, one on each node, and returns the one on "a".
func (s pair) web(options ...plantest.Option) *corev1.Pod {
	return s.Pods("web", 2, "100m", "128Mi", options...).On(s.a, s.spare)[0]
}

// fateOf gives the reason for which a plan removes a node, or keeps it.
func fateOf(p *plan.Plan, node string) string {
	for _, r := range p.ScaleDown {
		if r.Node == node {
			return string(r.Reason)
		}
	}
	i := slices.IndexFunc(p.Nodes, func(n plan.NodeStatus) bool { return n.Name == node })
	return string(p.Nodes[i].Stays.Reason) + ": " + p.Nodes[i].Stays.Detail
}

// wantFate takes a reason, and after ": " any part of its detail.
func wantFate(t *testing.T, p *plan.Plan, node, want string) {
	t.Helper()
	reason, detail, _ := strings.Cut(fateOf(p, node), ": ")
	wantReason, wantDetail, _ := strings.Cut(want, ": ")
	if reason != wantReason || !strings.Contains(detail, wantDetail) {
		t.Errorf("node %s: got %q, want %q", node, fateOf(p, node), want)
	}
}

// addBudget adds one with no status, which only a plan works out by itself.
func addBudget(c *plantest.Cluster, app string, minAvailable int32) *policyv1.PodDisruptionBudget {
	b := &policyv1.PodDisruptionBudget{
		ObjectMeta: c.Meta(plantest.Namespace, app),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: plantest.App(app), MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
	c.Add(b)
	return b
}

// countBudgets is the disruption controller.
func countBudgets(c *plantest.Cluster) {
	for _, b := range plantest.All[*policyv1.PodDisruptionBudget](c) {
		b.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DesiredHealthy: b.Spec.MinAvailable.IntVal}
		for _, pod := range plantest.All[*corev1.Pod](c) {
			if pod.Labels["app"] == b.Spec.Selector.MatchLabels["app"] && isUp(pod) {
				b.Status.CurrentHealthy++
			}
		}
		b.Status.DisruptionsAllowed = max(b.Status.CurrentHealthy-b.Status.DesiredHealthy, 0)
	}
}

func isUp(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && pod.Status.Conditions[0].Status == corev1.ConditionTrue
}

func crash(pod *corev1.Pod) { pod.Status.Conditions[0].Status = corev1.ConditionFalse }

func terminate(pod *corev1.Pod, deadline time.Time) {
	pod.DeletionTimestamp = new(metav1.NewTime(deadline))
}

func disown(pod *corev1.Pod) { pod.OwnerReferences = nil }

func controlledBy(kind string) plantest.Option {
	return func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = kind }
}

func mounting(source corev1.VolumeSource) plantest.Option {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
	}
}

var scratchDisk = mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})

func evictionsOf(actions plan.Actions) string {
	var names []string
	for _, e := range actions.Evictions {
		names = append(names, e.Pod.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// stageOf says how far a node's removal has come.
func stageOf(c *plantest.Cluster, node *corev1.Node) string {
	switch marks := plan.MarksOf(node); {
	case !slices.Contains(plantest.All[*corev1.Node](c), node):
		return "gone"
	case marks.DrainingSince != 0 && node.Spec.Unschedulable:
		return "closed"
	case marks.CandidateSince != 0:
		return "candidate"
	case marks != plan.Marks{} || node.Spec.Unschedulable:
		return "half marked"
	}
	return "open"
}

// after takes a step some time later, and checks the stage of "a".
func (s pair) after(d time.Duration, want string) plan.Actions {
	s.t.Helper()
	s.Advance(d)
	countBudgets(s.Cluster)
	p, actions := s.Step()
	if got := stageOf(s.Cluster, s.a); got != want {
		s.t.Fatalf("after %s more the node is %s, want %s\nnodes: %+v\nevents: %v", d, got, want, p.Nodes, s.Events)
	}
	return actions
}

// close takes "a" through the default wait, to the start of its drain.
func (s pair) close() {
	s.t.Helper()
	s.after(0, "candidate")
	s.after(10*time.Minute, "closed")
}
