package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// move has a busy amd64 node "a" at 0.20 an hour, and an empty arm64 pool at 0.16.
type move struct {
	pair
	arm  *plantest.Pool
	pods plantest.Pods
}

func newMove(t *testing.T) move {
	s := move{pair: pair{Cluster: plantest.New(t), t: t}}
	s.pool, s.arm = s.Pool("amd", "m6i.xlarge").Price(0.2), s.Pool("arm", "m7g.xlarge").Price(0.16)
	s.a = s.pool.Node("a")
	s.pods = s.Pods("web", 3, "1", "1Gi", plantest.AnyArch).On(s.a)
	return s
}

func (s move) each(option plantest.Option) {
	for _, pod := range s.pods {
		option(pod)
	}
}

func TestWhenANodeIsReplaced(t *testing.T) {
	config := func(text string) func(move) { return func(s move) { s.Configure(text) } }
	unmarked := func(pod *corev1.Pod) { pod.Spec.Affinity.NodeAffinity = nil }
	unpriced := func(p *plantest.Pool) { delete(p.Annotations, "archscaler.io/hourly-price") }
	infra := func(s move) {
		s.pool.Label("node-role.kubernetes.io/infra", "")
		s.a.Labels["node-role.kubernetes.io/infra"] = ""
	}
	for name, test := range map[string]struct {
		scene      func(move)
		fate, buys string
	}{
		"cheaper":            {func(move) {}, "Replaced", "arm+1"},
		"switched off":       {config(noConsolidation), "Busy", ""},
		"scale-down off":     {config("scaleDown: {enabled: false}"), "ScaleDownDisabled", ""},
		"off for its pool":   {config("pools: [{match: {name: amd}, consolidation: {enabled: false}}]"), "Busy", ""},
		"1% cheaper":         {func(s move) { s.arm.Price(0.198) }, "Busy", ""},
		"exactly minSavings": {config("consolidation: {minSavings: 0.2}"), "Replaced", "arm+1"},
		"under minSavings":   {config("consolidation: {minSavings: 0.21}"), "Busy", ""},
		"same price":         {func(s move) { s.arm.Price(0.2); s.Configure("consolidation: {minSavings: 0}") }, "Busy", ""},
		"slower per vCPU":    {config("arch: {performance: {amd64: 1, arm64: 0.7}}"), "Busy", ""},
		"lower tier":         {config("pools: [{match: {name: amd}, priority: 1}]"), "Busy", ""},
		"in a window":        {config(`consolidation: {windows: [{schedule: "0 11 * * *", duration: 2h}]}`), "Replaced", "arm+1"},
		"outside a window":   {config(`consolidation: {windows: [{schedule: "0 2 * * *", duration: 2h}]}`), "Busy", ""},

		"spot":                  {func(s move) { s.arm.Spot() }, "Busy", ""},
		"spot allowed":          {func(s move) { s.arm.Spot(); s.Configure("consolidation: {allowSpot: true}") }, "Replaced", "arm+1"},
		"guessed spot discount": {func(s move) { unpriced(s.arm.Spot()); s.Configure("consolidation: {allowSpot: true}") }, "Busy", ""},
		"own price an estimate": {func(s move) {
			unpriced(s.pool.Spot())
			s.pool.Machines[0].Spec = s.pool.Spec.Template.Spec
			s.arm.Price(0.001)
		}, "Busy", ""},
		"target at its maximum":  {func(s move) { keepNode(s.arm.Bounds(0, 1).Node("full")).Spec.Unschedulable = true }, "Busy", ""},
		"source at its minimum":  {func(s move) { s.pool.Bounds(1, 10) }, "AtMinimum", ""},
		"no room for an overlap": {config("resourceLimits: {maxNodesTotal: 1}"), "Busy", ""},
		"infra":                  {infra, "Busy", ""},
		"infra, opted in":        {func(s move) { infra(s); s.Configure("pools: [{consolidation: {enabled: true}}]") }, "Replaced", "arm+1"},

		"amd64 only":                 {func(s move) { s.each(plantest.Arch("amd64")) }, "Busy", ""},
		"unknown architecture":       {func(s move) { s.each(unmarked) }, "Busy", ""},
		"unknown, same architecture": {func(s move) { s.each(unmarked); s.Pool("other", "m6a.xlarge").Price(0.17) }, "Replaced", "other+1"},
		"single replica":             {func(s move) { s.Pods("db", 1, "100m", "1Gi", plantest.AnyArch).On(s.a) }, "SingleReplica: apps/db-0", ""},
		"budget exhausted":           {func(s move) { addBudget(s.Cluster, "web", 3) }, "DisruptionBudget", ""},
		"free room":                  {func(s move) { keepNode(s.arm.Node("spare")) }, "Underused", ""},
		"smaller size": {func(s move) {
			s.each(plantest.Request(corev1.ResourceCPU, "400m"))
			s.Pool("small", "m6i.large")
		}, "Replaced", "small+1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMove(t)
			test.scene(s)
			wantFate(t, s.WantGrowth(test.buys), "a", test.fate)
		})
	}
}

func TestSeveralNodesAreReplacedByOne(t *testing.T) {
	c := plantest.New(t)
	small := c.Pool("small", "m6i.xlarge")
	c.Pool("large", "m6i.2xlarge")
	c.Pods("web", 3, "2400m", "1Gi").On(small.Node("a"), small.Node("b"), small.Node("c"))
	if p := c.WantGrowth("large+1"); len(p.ScaleDown) != 3 || p.HourlyCost.After != 0.384 {
		t.Errorf("got the removals %v and the cost %v, want all three for 0.384", p.ScaleDown, p.HourlyCost)
	}
}

func TestAYoungNodeIsNotReplaced(t *testing.T) {
	s := newMove(t)
	s.a.CreationTimestamp.Time = s.Now
	wantFate(t, s.Make(), "a", "Replaced") // a plan takes the waits for elapsed
	s.after(14*time.Minute, "open")
	s.after(time.Minute, "candidate")
}

// buy takes a replacement to the point where its new machine is booting.
func (s move) buy() {
	s.t.Helper()
	s.after(0, "candidate")
	if s.after(9*time.Minute, "candidate"); s.arm.Size() != 0 {
		s.t.Fatal("bought before the wait was over")
	}
	s.after(time.Minute, "candidate")
	s.Restart()
	if s.after(5*time.Minute, "candidate"); s.arm.Size() != 1 {
		s.t.Fatalf("bought %d nodes, want 1", s.arm.Size())
	}
}

func TestAReplacementBuysWaitsAndThenDrains(t *testing.T) {
	s := newMove(t)
	s.buy()
	s.arm.Start()
	s.after(time.Second, "closed")
	s.after(settling, "closed") // the new node is opened first
	if got := s.after(time.Second, "closed").Evictions; len(got) != 2 || got[0].Reason != string(plan.Replaced) {
		t.Errorf("got the evictions %v, want all but the last Ready replica", got)
	}
}

func TestAReplacementIsCalledOff(t *testing.T) {
	for name, change := range map[string]func(move){
		"its machine fails":         func(s move) { s.arm.Machines[0].Fail("") },
		"a single replica moves in": func(s move) { s.Pods("db", 1, "100m", "1Gi", plantest.AnyArch).On(s.a); s.arm.Start() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newMove(t)
			s.buy()
			change(s)
			s.after(time.Second, "open")
			s.after(time.Minute, "open")
		})
	}
}

func TestASettledClusterOutlastsAWobblingPrice(t *testing.T) {
	s := newMove(t)
	s.Configure("consolidation: {allowSpot: true}")
	s.arm.Spot()
	for _, price := range []float64{0.19, 0.21, 0.185, 0.2, 0.19} {
		s.arm.Price(price)
		s.after(time.Hour, "open")
	}
}

// Its files are as a person writes them: no conditions, UIDs, times or budget status.
func TestTheHalfEmptyExample(t *testing.T) {
	store := cluster.NewStore(machineapi.NewInventory())
	if _, err := source.Load(t.Context(), source.Input{Paths: []string{"../../examples/half-empty"}}, store); err != nil {
		t.Fatal(err)
	}
	p := plan.Make(store.Snapshot(), config.Default(), plantest.New(t).Now)
	wantFate(t, p, "worker-2", "Underused")
	wantFate(t, p, "worker-3", "Replaced")
	if got := plantest.Growth(p); got != "general-arm64+1" || p.HourlyCost.After != 0.3552 || len(p.Warnings) > 0 {
		t.Errorf("buys %q for a cost of %v, and warns %q", got, p.HourlyCost, p.Warnings)
	}
}
