package plan_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	. "github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// tightBatch has bought two nodes that hold its six pods in only one way.
func tightBatch(t *testing.T) (*Cluster, *Pool) {
	c := New(t)
	pool := c.Pool("amd", "m6i.xlarge")
	c.Pods("large", 2, "2", "1Gi")
	c.Pods("small", 4, "750m", "1Gi")
	c.WantStep("amd+2")
	return c, pool
}

// wantSteering takes steps that buy nothing for a time, and then counts the
// held nodes and the nominated pods.
func wantSteering(t *testing.T, c *Cluster, d time.Duration, wantHeld, wantNominated int) {
	t.Helper()
	c.WantStep("")
	for range d / time.Second {
		c.Advance(time.Second)
		c.WantStep("")
	}
	held, nominated := 0, 0
	for _, node := range All[*corev1.Node](c) {
		held += int(min(plan.MarksOf(node).HeldSince, 1))
	}
	for _, pod := range All[*corev1.Pod](c) {
		nominated += min(len(pod.Status.NominatedNodeName), 1)
	}
	if held != wantHeld || nominated != wantNominated {
		t.Fatalf("%d nodes are held and %d pods nominated, want %d and %d", held, nominated, wantHeld, wantNominated)
	}
}

func TestHoldsNominatesAndReleasesTogether(t *testing.T) {
	c, pool := tightBatch(t)
	pool.Machines[0].Start()
	pool.Machines[1].Register()
	wantSteering(t, c, 10*time.Second, 2, 0)
	pool.Start()
	wantSteering(t, c, 3*time.Second, 0, 6)
	// Nominations that lead to no binding are cleared.
	wantSteering(t, c, time.Minute, 0, 0)
}

func TestAHoldEndsWithoutTheLateNodes(t *testing.T) {
	c, pool := tightBatch(t)
	pool.Machines[0].Start()
	wantSteering(t, c, 50*time.Second, 1, 0)
	wantSteering(t, c, 10*time.Second, 0, 3)
	wantSteering(t, c, time.Minute, 0, 0)
	pool.Start()
	wantSteering(t, c, 3*time.Second, 0, 3)
}

func TestOverlappingBatchesAreReleasedApart(t *testing.T) {
	c, pool := tightBatch(t)
	c.Advance(time.Second)
	c.Pods("later", 2, "3", "1Gi")
	c.WantStep("amd+2")
	pool.Machines[0].Start()
	pool.Machines[1].Start()
	pool.Machines[2].Start()
	wantSteering(t, c, 5*time.Second, 1, 6)
}

func TestARestartEndsHoldsAndBuysNothing(t *testing.T) {
	c, pool := tightBatch(t)
	pool.Start()
	c.Advance(time.Second)
	wantSteering(t, c, time.Second, 2, 6)
	c.Restart()
	c.Memory = c.Memory.WithoutHolds()
	wantSteering(t, c, 0, 0, 0)
}

func TestOneNodeIsNotHeld(t *testing.T) {
	c := New(t)
	pool := c.Pool("amd", "m6i.xlarge")
	c.Pods("large", 1, "2", "1Gi")
	c.Pods("small", 2, "750m", "1Gi")
	c.WantStep("amd+1")
	pool.Machines[0].Register()
	wantSteering(t, c, 0, 0, 0)
}

func TestTheBatchWindowGathersPods(t *testing.T) {
	c := New(t)
	c.Configure("scaleUp: {batchWindow: {quiet: 2s, max: 5s}}")
	c.Pool("amd", "m6i.xlarge")
	for i := range 5 {
		c.Pods(fmt.Sprint("web", i), 1, "1", "1Gi")
		c.WantStep("")
		c.Advance(time.Second)
	}
	c.WantStep("amd+2")

	c.Pods("late", 1, "3", "1Gi")
	if _, actions := c.WantStep(""); actions.Again != 2*time.Second {
		t.Errorf("the next step is due in %s", actions.Again)
	}
	c.Advance(2 * time.Second)
	c.WantStep("amd+1")
}

func TestBuysOnlyForPodsThatTheSchedulerRefused(t *testing.T) {
	c := New(t)
	c.Pool("amd", "m6i.xlarge")
	c.Pods("web", 1, "1", "1Gi")[0].Status.Conditions = nil
	c.WantStep("")
}

// The sample must never be changed: clusters hold states like it.
func TestOpensAVersion1State(t *testing.T) {
	sample, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	memory, err := plan.ReadMemory(&corev1.ConfigMap{Data: map[string]string{plan.MemoryKey: string(sample)}})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := memory.Encode(); err != nil || text != strings.Join(strings.Fields(string(sample)), "") {
		t.Errorf("the state was not kept whole: %s, %v", text, err)
	}
	c, _ := cheapAndDear(t, 1)
	c.ConfigMap(plan.MemoryConfigMap, plan.MemoryKey, string(sample))
	c.WantGrowth("amd+1") // arm is backing off
}

func TestAStateThatCannotBeReadIsAWarning(t *testing.T) {
	withState := func(text string) func(*Cluster) {
		return func(c *Cluster) {
			c.ConfigMap(plan.MemoryConfigMap, plan.MemoryKey, text)
			c.Pool("amd", "m6i.xlarge")
			c.Pods("web", 1, "1", "1Gi")
		}
	}
	runGrowthCases(t, map[string]growthCase{
		"newer":  {buys: "amd+1", warning: "version 2", build: withState(`{"version": 2}`)},
		"broken": {buys: "amd+1", warning: plan.MemoryConfigMap, build: withState(`{"version"`)},
	})
}

func TestReleasesTheNodesOfLargePodsFirst(t *testing.T) {
	c := New(t)
	a, b := c.Pool("a", "m6i.xlarge").Label("for", "small"), c.Pool("b", "m6i.xlarge").Label("for", "large")
	c.Pods("small", 1, "100m", "1Gi", Select("for", "small"))
	c.Pods("large", 1, "3", "1Gi", Select("for", "large"))
	c.WantStep("a+1 b+1")
	a.Start()
	b.Start()
	for range 10 {
		c.Advance(time.Second)
		if _, actions := c.Step(); len(actions.Marks) == 2 && actions.Marks[0].HeldSince == 0 {
			if got, want := actions.Marks[0].Node.Name, b.Machines[0].Name; got != want {
				t.Errorf("%s is released first, want %s", got, want)
			}
			return
		}
	}
	t.Fatal("the nodes were never released together")
}
