package benchmarks

import (
	"encoding/json"
	"runtime"
	"testing"

	"github.com/archscaler/archscaler/benchmarks/internal/synthetic"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
)

func TestThePlanDoesNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	made := large(100, false)
	var plans [2][]byte
	for i, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		p := plan.Make(newStore(made).Snapshot(), config.Default(), synthetic.Now)
		if len(p.ScaleUp) == 0 || len(p.Warnings)+len(p.Unschedulable) > 0 {
			t.Fatalf("%d pools grow, %d pods have no place, warnings: %q", len(p.ScaleUp), len(p.Unschedulable), p.Warnings)
		}
		var err error
		if plans[i], err = json.Marshal(p); err != nil {
			t.Fatal(err)
		}
	}
	if string(plans[0]) != string(plans[1]) {
		t.Error("one core and eight give different plans")
	}
}
