package arch

import "testing"

func TestPerformanceOf(t *testing.T) {
	o := Options{Performance: map[string]float64{"amd64": 0.9, "arm64": 1.2}}
	for s, want := range map[Set]float64{AMD64: 0.9, ARM64: 1.2, S390X: 1, 0: 1, Any: 1} {
		if got := o.PerformanceOf(s); got != want {
			t.Errorf("PerformanceOf(%q) = %v, want %v", s, got, want)
		}
	}
}
