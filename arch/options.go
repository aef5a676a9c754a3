package arch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Options say what is taken for granted about architectures.
type Options struct {
	// Assume holds the architectures of a pod that says nothing about its own.
	Assume Set `json:"assume"`
	// Performance is the work that one vCPU does, by architecture name.
	Performance map[string]float64 `json:"performance"`
}

// DefaultOptions assume amd64, since an unmarked image often has nothing else.
func DefaultOptions() Options {
	return Options{Assume: AMD64, Performance: map[string]float64{"amd64": 1, "arm64": 1}}
}

// PerformanceOf returns the work per vCPU of one architecture: 1 unless set.
func (o Options) PerformanceOf(s Set) float64 {
	for i, name := range names {
		if s == 1<<i && o.Performance[name] > 0 {
			return o.Performance[name]
		}
	}
	return 1
}

// Validate names the first key with a bad value.
func (o Options) Validate() error {
	if o.Assume == 0 {
		return errors.New("assume: needs at least one architecture")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Performance)) {
		if Of(name) == 0 {
			return fmt.Errorf("performance: unknown architecture %q: use one of %s", name, Any)
		}
		if o.Performance[name] <= 0 {
			return fmt.Errorf("performance.%s: must be above 0", name)
		}
	}
	return nil
}
