package benchmarks

import (
	"flag"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/archscaler/archscaler/benchmarks/internal/cputime"
	"github.com/archscaler/archscaler/benchmarks/internal/scenario"
	"github.com/archscaler/archscaler/benchmarks/internal/synthetic"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
)

var scenarios = flag.String("scenarios", "../examples", "a `folder` of scenario folders, for BenchmarkScenarios")

func BenchmarkScenarios(b *testing.B) {
	all, err := scenario.ReadAll(b.Context(), *scenarios)
	if err != nil {
		b.Fatal(err)
	}
	for _, s := range scenario.WithTenfold(all, "services") {
		b.Run(s.Name, func(b *testing.B) { measurePlan(b, s) })
	}
}

func BenchmarkGrow(b *testing.B) {
	for _, pools := range []int{2, 20, 100} {
		for _, pods := range []int{1_000, 10_000, 100_000} {
			run(b, fmt.Sprintf("pools=%d/pods=%d", pools, pods), synthetic.Spec{Pools: pools, Pending: pods})
		}
	}
}

// BenchmarkAwkward has the inputs on which classes and bitsets save nothing.
func BenchmarkAwkward(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		run(b, fmt.Sprint("distinct/pods=", n), synthetic.Spec{Pools: 100, Pending: n, Workloads: n, Distinct: true})
		run(b, fmt.Sprint("pools/pools=", n/10), synthetic.Spec{Pools: n / 10, Pending: 10_000})
		run(b, fmt.Sprint("nowhere/pods=", n), synthetic.Spec{Pools: 100, Pending: n, Workloads: n, Distinct: true, Oversized: true})
		run(b, fmt.Sprint("pinned/pods=", n), synthetic.Spec{Pools: 30, Nodes: n / 10, PodsPerNode: 10, Utilization: 0.6, Pending: n, Pinned: true})
	}
}

// BenchmarkShrink plans all removals and replacements for a cluster that is 40% used.
func BenchmarkShrink(b *testing.B) {
	for _, nodes := range []int{400, 4_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			snapshot := newStore(synthetic.New(synthetic.Spec{Pools: 30, Nodes: nodes, PodsPerNode: 40, Utilization: 0.4})).Snapshot()
			var p *plan.Plan
			measure(b, func() { p = plan.Make(snapshot, config.Default(), synthetic.Now) })
			b.ReportMetric(float64(len(p.ScaleDown)), "removed")
			b.ReportMetric(p.HourlyCost.After/p.HourlyCost.Before, "after/before")
		})
	}
}

func run(b *testing.B, name string, spec synthetic.Spec) {
	b.Run(name, func(b *testing.B) {
		c := synthetic.New(spec)
		measurePlan(b, scenario.Scenario{Pods: c.Pods, Setting: c.Setting})
	})
}

// measurePlan times the way from pod objects to a plan.
func measurePlan(b *testing.B, s scenario.Scenario) {
	b.ReportAllocs()
	var p *plan.Plan
	var cpu time.Duration
	for b.Loop() {
		b.StopTimer()
		store := s.Prepare()
		runtime.GC()
		b.StartTimer()
		start := cputime.Used()
		p = s.Plan(store)
		cpu += cputime.Used() - start
	}
	reportCPU(b, cpu)
	b.ReportMetric(p.HourlyCost.After, "USD/h")
	b.ReportMetric(p.HourlyCost.Ratio(), "cost/bound")
	b.ReportMetric(float64(len(p.Unschedulable)), "unplaced")
}

func measure(b *testing.B, once func()) {
	b.ReportAllocs()
	runtime.GC()
	start := cputime.Used()
	for b.Loop() {
		once()
	}
	reportCPU(b, cputime.Used()-start)
}

func reportCPU(b *testing.B, cpu time.Duration) {
	b.ReportMetric(1000*cpu.Seconds()/float64(b.N), "cpu-ms/op")
}
