package actuate_test

import (
	"context"
	"log/slog"
	"testing"

	"k8s.io/client-go/tools/record"

	"github.com/archscaler/archscaler/core/actuate"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
)

// overtaker is a scaler whose removal ends just after a resize is written.
type overtaker struct {
	nodepools.Scaler
	actuate.Tally
	actuator *actuate.Actuator
	resized  chan struct{}
}

func (o *overtaker) Resize(context.Context, nodepools.ID, int, int) (string, error) {
	close(o.resized)
	o.actuator.Wait()
	return "2", nil
}

func (o *overtaker) Remove(context.Context, nodepools.ID, ...string) error {
	<-o.resized
	return nil
}

func (*overtaker) Bought(int) {}

// The planner would take the smaller size for a reset, and back off from the pool.
func TestASizeThatARemovalOvertakesIsNotRemembered(t *testing.T) {
	o := &overtaker{resized: make(chan struct{})}
	o.actuator = actuate.New(nil, o, &record.FakeRecorder{}, o, slog.New(slog.DiscardHandler))
	pool := &nodepools.Pool{Declared: &nodepools.Declared{ID: "MachineDeployment/a/p"}}
	o.actuator.Apply(t.Context(), plan.Actions{Settle: []nodepools.ID{pool.ID}})
	result := o.actuator.Apply(t.Context(), plan.Actions{Resizes: []plan.Resize{{Pool: pool, From: 3, To: 4}}})
	if result.Failed || len(result.Resized) > 0 {
		t.Errorf("got %+v, want no failure and no resize to remember", result)
	}
}
