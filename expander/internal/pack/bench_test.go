package pack

import "testing"

var benchmarkClusters = []struct {
	name string
	cluster
}{
	{"3-pods", cluster{classes: 3, types: 18, zones: 1}},
	{"6-pods-108-bins", cluster{classes: 6, types: 36, zones: 3}},
	{"20-pods-108-bins", cluster{classes: 20, types: 36, zones: 3}},
	{"services", cluster{classes: 60, replicas: 1, types: 18, zones: 1}},
	{"services-x10", cluster{classes: 60, replicas: 10, types: 18, zones: 1}},
	{"zonal", cluster{classes: 50, replicas: 1, types: 18, zones: 3}},
	{"batch", cluster{classes: 30, replicas: 1, types: 18, zones: 1, large: true}},
	{"batch-gpu", cluster{classes: 225, replicas: 4, types: 30, zones: 1, large: true}},
	{"300-classes-100-bins", cluster{classes: 300, replicas: 19, types: 100, zones: 1, unique: true}},
	{"300-classes-1000-bins", cluster{classes: 300, replicas: 19, types: 333, zones: 3, unique: true}},
	{"1000-unique", cluster{classes: 1000, types: 100, zones: 1, unique: true}},
	{"10000-unique", cluster{classes: 10_000, types: 100, zones: 1, unique: true}},
	{"100000-unique", cluster{classes: 100_000, types: 100, zones: 1, unique: true}},
}

func BenchmarkSolve(b *testing.B)      { benchmarkSolve(b, false) }
func BenchmarkSolveQuick(b *testing.B) { benchmarkSolve(b, true) }

func benchmarkSolve(b *testing.B, quick bool) {
	for _, c := range benchmarkClusters {
		b.Run(c.name, func(b *testing.B) {
			p := c.generate(1)
			bound := LowerBound(p)
			p.Quick = quick
			b.ReportAllocs()
			var fills []Fill
			for b.Loop() {
				fills = Solve(p)
			}
			_, cost := check(b, p, fills)
			b.ReportMetric(cost/bound, "cost/bound")
		})
	}
}

func BenchmarkLowerBound(b *testing.B) {
	for _, c := range benchmarkClusters {
		b.Run(c.name, func(b *testing.B) {
			p := c.generate(1)
			b.ReportAllocs()
			for b.Loop() {
				LowerBound(p)
			}
		})
	}
}
