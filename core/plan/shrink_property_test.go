package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// world is a random cluster in which every pod runs. It has scheduling rules of
// its own, so that it does not share the planner's mistakes.
type world struct {
	*plantest.Cluster
	t     *testing.T
	rand  *rand.Rand
	pools map[string]*plantest.Pool
	least map[string]int
	pods  []*corev1.Pod
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// newWorld gives some workloads each of the usual constraints, and of any further ones.
func newWorld(t *testing.T, seed uint64, further ...plantest.Option) *world {
	r := rand.New(rand.NewPCG(seed, 4))
	w := &world{Cluster: plantest.New(t), t: t, rand: r, pools: map[string]*plantest.Pool{}, least: map[string]int{}}
	for i := range 2 + r.IntN(3) {
		name := fmt.Sprint("pool", i)
		pool := w.Pool(name, oneOf(r, "m6i.xlarge", "m6i.2xlarge", "r6i.xlarge", "m7g.xlarge", "c7g.2xlarge", "m6a.large")).Zone(oneOf(r, "a", "b"))
		if r.IntN(5) == 0 {
			pool.Taint("special")
		}
		for j := range r.IntN(4) {
			pool.Node(fmt.Sprint(name, "-node", j))
		}
		w.pools[name], w.least[name] = pool, min(oneOf(r, 0, 0, 0, 1, 2), pool.Size())
		pool.Bounds(w.least[name], pool.Size()+1+r.IntN(4))
	}
	for i := range 1 + r.IntN(6) {
		w.addWorkload(fmt.Sprint("app", i), further)
	}
	return w
}

func (w *world) addWorkload(app string, further []plantest.Option) {
	r := w.rand
	options := []plantest.Option{oneOf(r, plantest.AnyArch, plantest.AnyArch, plantest.Arch("amd64"), plantest.Arch("arm64"))}
	usual := []plantest.Option{plantest.Apart(corev1.LabelHostname), plantest.Tolerate("special"), plantest.Select(corev1.LabelTopologyZone, "us-east-1a")}
	for _, option := range slices.Concat(usual, further) {
		if r.IntN(5) == 0 {
			options = append(options, option)
		}
	}
	pods := w.Pods(app, 1+r.IntN(5), oneOf(r, "100m", "500m", "900m", "1400m", "2500m"), oneOf(r, "256Mi", "2Gi", "5Gi"), options...)
	running := 0
	for _, pod := range pods {
		if w.schedule(pod) {
			w.pods, running = append(w.pods, pod), running+1
		} else {
			w.Delete(pod)
		}
	}
	if r.IntN(3) == 0 {
		addBudget(w.Cluster, app, int32(max(running-r.IntN(4), 0)))
	}
}

func (w *world) nodes() []*corev1.Node { return plantest.All[*corev1.Node](w.Cluster) }

func selects(pod *corev1.Pod, node *corev1.Node) bool {
	architectures := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Values
	zone, zoned := pod.Spec.NodeSelector[corev1.LabelTopologyZone]
	return slices.Contains(architectures, node.Labels[corev1.LabelArchStable]) && (!zoned || zone == node.Labels[corev1.LabelTopologyZone])
}

// skews reports whether the pod is spread, and some zone has fewer of its kind than the node's.
func (w *world) skews(node *corev1.Node, pod *corev1.Pod) bool {
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		return false
	}
	inZone := map[string]int{}
	for _, n := range w.nodes() {
		if selects(pod, n) {
			siblings := slices.DeleteFunc(slices.Clone(w.pods), func(p *corev1.Pod) bool {
				return p.Spec.NodeName != n.Name || p.Labels["app"] != pod.Labels["app"]
			})
			inZone[n.Labels[corev1.LabelTopologyZone]] += len(siblings)
		}
	}
	return inZone[node.Labels[corev1.LabelTopologyZone]] > slices.Min(slices.Collect(maps.Values(inZone)))
}

func (w *world) admits(node *corev1.Node, pod *corev1.Pod) bool {
	repelled := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoSchedule && (t.Key != "special" || len(pod.Spec.Tolerations) == 0)
	})
	if repelled || !selects(pod, node) || w.skews(node, pod) {
		return false
	}
	cpu, memory := sizeOf(pod)
	for _, other := range w.pods {
		if other == pod || other.Spec.NodeName != node.Name {
			continue
		}
		if pod.Spec.Affinity.PodAntiAffinity != nil && other.Labels["app"] == pod.Labels["app"] {
			return false
		}
		moreCPU, moreMemory := sizeOf(other)
		cpu, memory = cpu+moreCPU, memory+moreMemory
	}
	return cpu <= node.Status.Allocatable.Cpu().MilliValue() && memory <= node.Status.Allocatable.Memory().Value()
}

func sizeOf(pod *corev1.Pod) (milliCPU, memory int64) {
	requests := pod.Spec.Containers[0].Resources.Requests
	return requests.Cpu().MilliValue(), requests.Memory().Value()
}

// schedule runs a pod on any node that admits it, as a scheduler may.
func (w *world) schedule(pod *corev1.Pod) bool {
	choices := slices.DeleteFunc(w.nodes(), func(n *corev1.Node) bool { return !w.admits(n, pod) })
	if len(choices) > 0 {
		plantest.Pods{pod}.On(oneOf(w.rand, choices...))
	}
	return len(choices) > 0
}

// seat tries every way to run all these pods.
func (w *world) seat(pods []*corev1.Pod) bool {
	if len(pods) == 0 {
		return true
	}
	for _, node := range w.nodes() {
		if w.admits(node, pods[0]) {
			if pods[0].Spec.NodeName = node.Name; w.seat(pods[1:]) {
				return true
			}
		}
	}
	pods[0].Spec.NodeName = ""
	return false
}

func (w *world) pod(name string) *corev1.Pod {
	return w.pods[slices.IndexFunc(w.pods, func(p *corev1.Pod) bool { return p.Name == name })]
}

func (w *world) checkBudgets() {
	countBudgets(w.Cluster)
	for _, b := range plantest.All[*policyv1.PodDisruptionBudget](w.Cluster) {
		if b.Status.CurrentHealthy < b.Status.DesiredHealthy {
			w.t.Fatalf("budget %s is broken: %+v", b.Name, b.Status)
		}
	}
}

func (w *world) checkMinimums() {
	for name, pool := range w.pools {
		if pool.Size() < w.least[name] {
			w.t.Fatalf("%s has %d nodes, and a minimum of %d", name, pool.Size(), w.least[name])
		}
	}
}

// apply carries out a whole plan at once.
func (w *world) apply(p *plan.Plan) {
	var homeless []*corev1.Pod
	for _, removal := range p.ScaleDown {
		for _, pod := range w.pods {
			if pod.Spec.NodeName == removal.Node {
				pod.Spec.NodeName, homeless = "", append(homeless, pod)
			}
		}
		machines := w.pools[removal.Pool].Machines
		machines[slices.IndexFunc(machines, func(m *plantest.Machine) bool { return m.Name == removal.Node })].Remove()
	}
	w.checkBudgets()
	for _, growth := range p.ScaleUp {
		for _, planned := range growth.Nodes {
			node := w.pools[growth.Pool].Node("new-" + string(w.Meta("", "").UID))
			for _, guest := range planned.Pods {
				pod := w.pod(guest.Name)
				if pod.Spec.NodeName != "" || !w.admits(node, pod) {
					w.t.Fatalf("%s is planned for a new node of %s, but stays or does not fit there", pod.Name, growth.Pool)
				}
				pod.Spec.NodeName = node.Name
			}
		}
	}
	w.checkMinimums()
	homeless = slices.DeleteFunc(homeless, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	slices.SortStableFunc(homeless, func(a, b *corev1.Pod) int {
		x, _ := sizeOf(a)
		y, _ := sizeOf(b)
		return cmp.Compare(y, x)
	})
	if !w.seat(homeless) {
		w.t.Fatalf("the removals %v strand a pod", p.ScaleDown)
	}
	w.checkBudgets()
}

func TestPlansAreSafeAndComeToAnEnd(t *testing.T) {
	reasons := map[plan.RemovalReason]int{}
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 20 {
				p := w.Make()
				if len(p.ScaleDown)+len(p.ScaleUp) == 0 {
					return
				}
				if p.HourlyCost.After >= p.HourlyCost.Before {
					t.Fatalf("the plan saves nothing: %+v", p.HourlyCost)
				}
				for _, removal := range p.ScaleDown {
					reasons[removal.Reason]++
				}
				w.apply(p)
			}
			t.Fatal("there is still something to do after 20 plans")
		})
	}
	if len(reasons) < 3 {
		t.Errorf("the clusters are too alike: they led only to %v", reasons)
	}
}

// The scheduler here ignores the plan, and the taint that asks it to avoid a node.
func TestAControllerIsSafeUnderAnyScheduler(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed, plantest.Spread(corev1.LabelTopologyZone, corev1.DoNotSchedule))
			if nodes := w.nodes(); len(nodes) > 0 && seed%3 == 0 {
				nodes[0].Spec.Taints = append(nodes[0].Spec.Taints, plantest.NoSchedule("retired"))
			}
			w.Configure(`
descheduler: {removePodsViolatingNodeTaints: {enabled: true}}
scaleDown: {unneededTime: 20s, delayAfterFailure: 20s, maxDrainTime: 2m}
consolidation: {minNodeAge: 0s, maxDisruptedNodes: ` + oneOf(w.rand, "1", "3") + "}")
			for step, idle := 0, 0; idle < 5; step++ {
				if idle++; w.stepBusy() {
					idle = 0
				}
				if step == 500 {
					t.Fatalf("the controller does not come to rest: %v", w.Events[max(len(w.Events)-6, 0):])
				}
			}
			for _, node := range w.nodes() {
				if stage := stageOf(w.Cluster, node); stage != "open" && stage != "candidate" {
					t.Errorf("%s is left %s", node.Name, stage)
				}
			}
		})
	}
}

// stepBusy takes a step ten seconds on, and reports whether a removal is under way.
func (w *world) stepBusy() bool {
	w.Advance(10 * time.Second)
	if w.rand.IntN(10) == 0 {
		w.Restart()
	}
	countBudgets(w.Cluster)
	_, actions := w.Step()
	w.checkBudgets()
	w.checkMinimums()
	for _, e := range actions.Evictions {
		pod := w.pod(e.Pod.Name)
		pod.UID, pod.CreationTimestamp.Time, pod.Spec.NodeName = w.Meta("", "").UID, w.Now, ""
		w.Add(pod)
	}
	for _, i := range w.rand.Perm(len(actions.Evictions)) {
		if pod := w.pod(actions.Evictions[i].Pod.Name); !w.schedule(pod) {
			w.t.Fatalf("%s was evicted and has no place", pod.Name)
		}
	}
	if left := len(plantest.All[*corev1.Pod](w.Cluster)); left != len(w.pods) {
		w.t.Fatalf("%d pods went down with a node", len(w.pods)-left)
	}
	for _, pool := range w.pools {
		pool.Start()
	}
	return len(actions.Resizes)+len(actions.Evictions)+len(actions.Marks)+len(actions.Deletions) > 0 ||
		slices.ContainsFunc(w.nodes(), func(n *corev1.Node) bool { return n.Spec.Unschedulable })
}
