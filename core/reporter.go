package core

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/core/actuate"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/report"
)

const (
	statusConfigMap = "archscaler-status"
	statusKey       = "status"
	// statusInterval spaces out the writes of the status on a busy cluster.
	statusInterval = 2 * time.Second
	// warningMemory is how long a warning must have been absent to be logged again.
	warningMemory = time.Hour
)

// reporter tells people of each plan, without repeating itself.
type reporter struct {
	c        *controller
	status   *actuate.ConfigMap
	statusAt time.Time
	warned   map[string]time.Time
	// told has the reason last given to each pod that has no place.
	told map[types.UID]string
	// shown holds the steps of the last plan that a dry run logged.
	shown map[string]bool
}

func newReporter(c *controller, status *actuate.ConfigMap) *reporter {
	return &reporter{c: c, status: status, warned: map[string]time.Time{}}
}

// report returns whether the status is up to date.
func (r *reporter) report(ctx context.Context, p *plan.Plan) bool {
	r.logWarnings(p.Warnings)
	r.tellUnschedulable(p)
	if r.c.DryRun {
		r.logPlan(p)
		return true
	}
	if time.Since(r.statusAt) < statusInterval {
		return false
	}
	r.statusAt = time.Now()
	text, err := report.Status(p, r.c.settings.fault)
	if err == nil {
		err = r.status.Save(ctx, map[string]string{statusKey: text})
	}
	if err != nil && ctx.Err() == nil {
		r.c.metrics.Failed("status")
		r.c.Log.Error("cannot write the status", "cause", err)
	}
	return err == nil
}

func (r *reporter) logWarnings(warnings []string) {
	maps.DeleteFunc(r.warned, func(_ string, at time.Time) bool { return time.Since(at) > warningMemory })
	for _, warning := range warnings {
		if _, known := r.warned[warning]; !known {
			r.c.Log.Warn(warning)
		}
		r.warned[warning] = time.Now()
	}
}

func (r *reporter) tellUnschedulable(p *plan.Plan) {
	told, news := make(map[types.UID]string, len(p.Unschedulable)), map[string]int{}
	// A pod that is deferred for a moment is not news afterwards.
	for _, u := range p.Deferred {
		if reason, known := r.told[u.Pod.UID]; known {
			told[u.Pod.UID] = reason
		}
	}
	for _, u := range p.Unschedulable {
		if told[u.Pod.UID] = u.Reason; r.told[u.Pod.UID] != u.Reason {
			news[u.Reason]++
			r.c.events.Event(actuate.PodRef(u.Pod), corev1.EventTypeNormal, "NotTriggerScaleUp", "pod didn't trigger scale-up: "+u.Reason)
		}
	}
	for reason, pods := range news {
		r.c.Log.Info("pods have no place", "pods", pods, "reason", reason)
	}
	r.told = told
}

func (r *reporter) logPlan(p *plan.Plan) {
	shown := map[string]bool{}
	show := func(message string, attributes ...any) {
		key := fmt.Sprint(message, attributes)
		if shown[key] = true; !r.shown[key] {
			r.c.Log.Info(message, attributes...)
		}
	}
	for _, g := range p.ScaleUp {
		show("would resize a pool", "pool", g.Pool, "from", g.From, "to", g.To, "hourlyCost", g.HourlyCost)
	}
	for _, removal := range p.ScaleDown {
		show("would remove a node", "node", removal.Node, "pool", removal.Pool, "reason", removal.Reason)
	}
	for _, e := range p.Evictions {
		show("would evict a pod", "pod", e.Pod, "node", e.Node, "reason", e.Reason)
	}
	r.shown = shown
}
