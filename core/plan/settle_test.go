package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// wilful is a cluster whose scheduler knows no plan: it puts each pod on a
// random node with room, and avoids only what taints tell it to.
type wilful struct {
	*plantest.Cluster
	t      *testing.T
	random *rand.Rand
	pools  []*plantest.Pool
	moves  map[types.UID]int
}

const daemonCPU, daemonMemory = 200, 1200 << 20

func newWilful(t *testing.T, seed uint64) *wilful {
	w := &wilful{Cluster: plantest.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), moves: map[types.UID]int{}}
	w.Configure("scaleDown: {delayAfterAdd: 10s, delayAfterFailure: 10s, unneededTime: 10s}\nconsolidation: {minNodeAge: 10s}")
	w.DaemonSet("agent", fmt.Sprint(daemonCPU, "m"), fmt.Sprint(daemonMemory), plantest.Tolerate(""))
	for _, family := range []string{"c6i", "m6i", "r6i", "c7g", "m7g", "r7g"} {
		for _, size := range []string{"xlarge", "2xlarge", "4xlarge"} {
			w.pools = append(w.pools, w.Pool(family+"-"+size, family+"."+size).Bounds(0, 100))
		}
	}
	return w
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *wilful) addService(name string) plantest.Pods {
	milliCPU := pick(w.random, 100, 100, 250, 250, 500, 750, 1000, 1000, 1500, 2000, 4000)
	mib := milliCPU * pick(w.random, 512, 1024, 2048, 4096, 4096, 8192, 12288) / 1000
	runsOn := pick(w.random, plantest.AnyArch, plantest.AnyArch, plantest.Arch("amd64"))
	return w.Pods(name, pick(w.random, 2, 3, 4, 6, 12, 20, 30), fmt.Sprint(milliCPU, "m"), fmt.Sprint(mib, "Mi"), runsOn)
}

// buyAsPlanned starts the nodes of a plan, with each pod where it was planned.
func (w *wilful) buyAsPlanned() {
	pods := map[string]*corev1.Pod{}
	for _, pod := range plantest.All[*corev1.Pod](w.Cluster) {
		pods[pod.Name] = pod
	}
	for _, growth := range w.Make().ScaleUp {
		pool := w.pools[slices.IndexFunc(w.pools, func(p *plantest.Pool) bool { return p.Name == growth.Pool })]
		for i, bought := range growth.Nodes {
			node := pool.Node(fmt.Sprint(pool.Name, "-first-", i))
			for _, pod := range bought.Pods {
				plantest.Pods{pods[pod.Name]}.On(node)
			}
		}
	}
}

// settle steps until nothing is left to do, and returns the cost.
func (w *wilful) settle() (cost float64, evictions int) {
	for range 2000 {
		before := plantest.All[*corev1.Pod](w.Cluster)
		p, actions := w.Step()
		if len(p.ScaleDown)+len(p.ScaleUp) == 0 && !slices.ContainsFunc(p.Nodes, isBetweenTimes) {
			return p.HourlyCost.Before, evictions
		}
		for _, e := range actions.Evictions {
			w.succeed(before[slices.IndexFunc(before, func(p *corev1.Pod) bool { return p.UID == e.Pod.UID })])
		}
		evictions += len(actions.Evictions)
		w.Advance(min(max(actions.Again, time.Second), 3*time.Second))
		w.bootMachines()
	}
	w.t.Fatal("the cluster does not settle")
	return 0, 0
}

func isBetweenTimes(n plan.NodeStatus) bool {
	return n.State != plan.Ready || n.Stays.Reason == plan.StayAwaitsPods
}

func (w *wilful) bootMachines() {
	for _, pool := range w.pools {
		for _, m := range pool.Machines {
			if m.Node == nil {
				m.Register()
			} else if !slices.ContainsFunc(m.Node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Status == corev1.ConditionTrue }) {
				m.Start()
			}
		}
	}
}

func (w *wilful) succeed(evicted *corev1.Pod) {
	pod := evicted.DeepCopy()
	pod.UID = w.Meta(pod.Namespace, "").UID
	pod.Name, pod.CreationTimestamp = pod.Labels["app"]+"-"+string(pod.UID), metav1.NewTime(w.Now)
	if w.moves[pod.UID] = w.moves[evicted.UID] + 1; w.moves[pod.UID] > 2 {
		w.t.Errorf("%s is the successor of %d evictions", pod.Name, w.moves[pod.UID])
	}
	nodes := w.nodesWithRoom(pod)
	if len(nodes) == 0 {
		w.t.Fatalf("%s was evicted, and its successor has no room", evicted.Name)
	}
	if untainted := slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool { return len(n.Spec.Taints) > 0 }); len(untainted) > 0 {
		nodes = untainted
	}
	w.Add(plantest.Pods{pod}.On(pick(w.random, nodes...))[0])
}

func (w *wilful) nodesWithRoom(pod *corev1.Pod) []*corev1.Node {
	cpu, memory := map[string]int64{}, map[string]int64{}
	for _, other := range plantest.All[*corev1.Pod](w.Cluster) {
		requests := other.Spec.Containers[0].Resources.Requests
		cpu[other.Spec.NodeName] += requests.Cpu().MilliValue()
		memory[other.Spec.NodeName] += requests.Memory().Value()
	}
	need := pod.Spec.Containers[0].Resources.Requests
	runsOn := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Values
	return slices.DeleteFunc(plantest.All[*corev1.Node](w.Cluster), func(n *corev1.Node) bool {
		return !slices.Contains(runsOn, n.Labels[corev1.LabelArchStable]) ||
			slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }) ||
			daemonCPU+cpu[n.Name]+need.Cpu().MilliValue() > n.Status.Allocatable.Cpu().MilliValue() ||
			daemonMemory+memory[n.Name]+need.Memory().Value() > n.Status.Allocatable.Memory().Value()
	})
}

func TestSettlesNearAFreshPlanWhateverTheSchedulerDoes(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, fresh := newWilful(t, seed), newWilful(t, seed)
			var dropped []runtime.Object
			for i := range 60 {
				pods, twins := w.addService(fmt.Sprint("service-", i)), fresh.addService(fmt.Sprint("service-", i))
				for j := range pods {
					if i%2 == 1 {
						dropped = append(dropped, pods[j], twins[j])
					}
				}
			}
			w.buyAsPlanned()
			w.Delete(dropped...)
			fresh.Delete(dropped...)

			cost, evictions := w.settle()
			best := fresh.Make().HourlyCost.After
			calledOff := slices.DeleteFunc(w.Events, func(e plan.Event) bool { return e.Reason != plan.EventScaleDownFailed })
			t.Logf("%.3f USD/h, %.1f%% above a fresh plan, after %d evictions and %d removals called off, in %s",
				cost, 100*(cost/best-1), evictions, len(calledOff), w.Now.Sub(fresh.Now))
			if cost > 1.15*best {
				t.Errorf("settled at %.3f USD/h, more than 15%% above the %.3f of a fresh plan", cost, best)
			}
		})
	}
}
