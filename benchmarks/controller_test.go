package benchmarks

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/benchmarks/internal/synthetic"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// large returns a cluster with over 30 running pods, and up to 10 pending ones, a node.
// As in a real one, the pending pods are those that free room could not take.
func large(nodes int, full bool) *synthetic.Cluster {
	made := synthetic.New(synthetic.Spec{Pools: 100, Full: full, Nodes: nodes, PodsPerNode: 27, Utilization: 0.85, Pending: 16 * nodes})
	made.Schedule(newStore(made).Snapshot(), 10*nodes)
	return made
}

// BenchmarkLarge follows a controller on the largest cluster that Kubernetes
// supports, and on a tenth of it.
func BenchmarkLarge(b *testing.B) {
	for _, nodes := range []int{500, 5_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			b.Run("cold", func(b *testing.B) { measureCold(b, nodes) })
			b.Run("booting", func(b *testing.B) { measureWarm(b, large(nodes, false)) })
			b.Run("full", func(b *testing.B) { measureWarm(b, large(nodes, true)) })
			b.Run("settled", func(b *testing.B) {
				made := large(nodes, false)
				made.Pods = slices.DeleteFunc(made.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
				measureWarm(b, made)
			})
		})
	}
}

// measureCold times all from the first object to the first purchase. The heap
// is what the controller holds after it.
func measureCold(b *testing.B, nodes int) {
	before := liveHeap()
	made := large(nodes, false)
	var c *controller
	measure(b, func() {
		c = newController(made)
		c.pass()
	})
	b.ReportMetric(float64(len(made.Pods)), "pods")
	b.ReportMetric(float64(liveHeap()-before)/(1<<20), "heap-MiB")
	b.ReportMetric(c.plan.HourlyCost.After-c.plan.HourlyCost.Before, "USD/h")
	b.ReportMetric(float64(len(c.plan.Unschedulable)), "unplaced")
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// measureWarm times passes once the first purchase has been made. In a change,
// a pod goes or comes back. An idle pass is one that a timer asks for.
func measureWarm(b *testing.B, made *synthetic.Cluster) {
	c := newController(made)
	c.settle(b, made)
	pods := []*corev1.Pod{made.Pods[len(made.Pods)/2], made.Pods[len(made.Pods)-1]}
	b.Run("change", func(b *testing.B) {
		i := 0
		measure(b, func() {
			if pod := pods[i/2%2]; i%2 == 0 {
				c.store.Delete(pod)
			} else {
				c.store.Put(pod)
			}
			c.pass()
			i++
		})
		b.ReportMetric(float64(len(c.plan.Unschedulable)), "unplaced")
		b.ReportMetric(float64(c.plan.OnFreeRoom), "awaited")
		b.ReportMetric(float64(len(c.plan.ScaleDown)), "removed")
	})
	b.Run("idle", func(b *testing.B) { measure(b, c.pass) })
}

// controller makes passes as the real loop does, with no API server.
type controller struct {
	store   *cluster.Store
	config  config.Config
	now     time.Time
	plan    *plan.Plan
	actions plan.Actions
	memory  plan.Memory
}

func newStore(made *synthetic.Cluster) *cluster.Store {
	store := cluster.NewStore(machineapi.NewInventory())
	for _, object := range made.Setting {
		store.Put(object)
	}
	for _, pod := range made.Pods {
		store.Put(pod)
	}
	store.MarkComplete()
	return store
}

// newController has no batching window, so that every pass may buy.
func newController(made *synthetic.Cluster) *controller {
	c := &controller{store: newStore(made), config: config.Default(), now: synthetic.Now}
	c.config.ScaleUp.BatchWindow.Quiet.Duration = 0
	return c
}

func (c *controller) pass() {
	c.now = c.now.Add(50 * time.Millisecond)
	c.plan, c.actions, c.memory = plan.Step(c.store.Snapshot(), c.config, c.memory, c.now)
}

// settle makes passes and carries out their resizes, until one asks for none.
func (c *controller) settle(tb testing.TB, made *synthetic.Cluster) {
	for range 5 {
		if c.pass(); len(c.actions.Resizes) == 0 {
			return
		}
		for _, resize := range c.actions.Resizes {
			for _, object := range made.Grow(resize.Pool.Name, resize.To) {
				c.store.Put(object)
			}
			c.memory = c.memory.Resized(resize, c.now)
		}
	}
	tb.Fatal("the controller keeps buying")
}
