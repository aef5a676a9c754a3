package core

import (
	"context"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/actuate"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
)

const (
	// pollInterval is how soon an edit of the config file is noticed.
	pollInterval = time.Second
	// minRest lets a burst of watch events become one pass.
	minRest = 50 * time.Millisecond
	// failureRest follows a failed write.
	failureRest = time.Second
	// blindGrace is how long a broken watch is waited for before scaling pauses.
	blindGrace = 10 * time.Second
	// releaseTimeout bounds the writes on the way out.
	releaseTimeout = 10 * time.Second
)

// leader is the state of one term in office.
type leader struct {
	*controller
	actuator *actuate.Actuator
	state    *actuate.ConfigMap
	reporter *reporter

	memory plan.Memory
	// planned is the snapshot of the last pass, and due the time of the next.
	planned    *cluster.Snapshot
	due        time.Time
	blindSince time.Time
	verdicts   verdicts
}

// lead plans and acts until ctx or the term ends.
func (c *controller) lead(ctx, term context.Context) {
	work, stop := context.WithCancel(term)
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	l := &leader{controller: c, actuator: actuate.New(c.kube, c.scaler, c.events, c.metrics, c.Log)}
	l.state = l.actuator.ConfigMap(c.Namespace, plan.MemoryConfigMap)
	l.reporter = newReporter(c, l.actuator.ConfigMap(c.Namespace, statusConfigMap))
	c.metrics.Leader.Set(1)
	defer c.metrics.Leader.Set(0)
	defer c.metrics.Forget()
	defer c.latest.Store(nil)
	defer c.keepGates(work)()
	if !l.recall(work) {
		return
	}
	c.Log.Info("leading")
	for sleep(work, l.turn(work)) {
		select {
		case <-work.Done():
		case <-c.watch.Changed():
		case <-l.verdicts.changed:
		case <-time.After(min(max(time.Until(l.due), minRest), pollInterval)):
		}
	}
	l.actuator.Wait()
	if term.Err() == nil && !c.DryRun {
		l.release(term)
	}
}

// sleep reports whether ctx outlived it.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// recall reads what the last leader knew. Its holds end here: nobody has kept
// their time, and nothing is lost but some steering.
func (l *leader) recall(ctx context.Context) bool {
	if l.DryRun {
		return true
	}
	for {
		l.beat()
		stored, err := l.state.Load(ctx)
		if err == nil {
			if l.memory, err = plan.ReadMemory(stored); err != nil {
				l.Log.Warn("starting without the stored state", "cause", err)
			}
			l.memory = l.memory.WithoutHolds()
			return true
		}
		if ctx.Err() == nil {
			l.Log.Error("cannot read the stored state yet", "cause", err)
		}
		if !sleep(ctx, failureRest) {
			return false
		}
	}
}

// turn makes a pass if there is cause for one, and returns how long to rest.
func (l *leader) turn(ctx context.Context) (rest time.Duration) {
	l.beat()
	start, snapshot := time.Now(), l.store.Snapshot()
	if l.refresh(ctx, snapshot) {
		l.planned = nil
	}
	if l.rejudge(start) {
		snapshot = l.store.Snapshot()
	}
	options, ready := l.planOptions(start)
	if !ready || !l.actuator.Shown(snapshot) || snapshot == l.planned && start.Before(l.due) {
		return 0
	}
	p, actions, memory := plan.Step(snapshot, l.settings.config, l.memory, start, options...)
	took := time.Since(start)
	p.Warnings = append(l.prices.Warnings(), p.Warnings...)
	l.planned, l.due = snapshot, start.Add(actions.Again)
	l.metrics.Planned(snapshot, p, took)
	l.latest.Store(&datedPlan{p, start})

	// Resting as long as the pass took keeps a busy cluster from taking a whole core.
	rest = max(took, minRest)
	if l.DryRun {
		l.memory = memory.Unacted(l.memory)
	} else if !l.act(ctx, actions, memory) {
		rest, l.planned = failureRest, nil
	}
	if !l.reporter.report(ctx, p) && l.due.Sub(start) > pollInterval {
		l.due = start.Add(pollInterval)
	}
	return rest
}

// planOptions pauses scaling while the config or the cluster is not known.
func (l *leader) planOptions(now time.Time) (options []plan.Option, ready bool) {
	options = append(options, plan.WithCatalog(l.prices.Catalog()))
	if l.DryRun {
		options = append(options, plan.WithDryRun())
	}
	if !l.settings.known {
		options = append(options, plan.WithPause("no version of the config is valid"))
	}
	err := l.watch.Err()
	if err == nil {
		if !l.blindSince.IsZero() {
			l.blindSince, l.planned = time.Time{}, nil
		}
		return options, true
	}
	if l.blindSince.IsZero() {
		l.blindSince = now
		l.Log.Warn("cannot follow the cluster", "cause", err)
	}
	return append(options, plan.WithPause("the cluster cannot be watched")), now.Sub(l.blindSince) >= blindGrace
}

// act reports whether all writes succeeded.
func (l *leader) act(ctx context.Context, actions plan.Actions, memory plan.Memory) bool {
	l.memory = memory
	// Nothing is bought that a successor would not know the purpose of.
	saved := l.save(ctx)
	if !saved {
		actions.Resizes = nil
	}
	result := l.actuator.Apply(ctx, actions)
	l.metrics.Acted(actions)
	for _, resize := range result.Resized {
		l.memory = l.memory.Resized(resize, time.Now())
	}
	for _, refusal := range result.Refused {
		l.memory = l.memory.Refused(refusal.Resize, refusal.Cause)
	}
	return saved && !result.Failed && len(result.Refused) == 0
}

// save stores the memory, and the last good config for a start on a broken one.
func (l *leader) save(ctx context.Context) bool {
	text, err := l.memory.Encode()
	if err == nil {
		data := map[string]string{plan.MemoryKey: text}
		if l.settings.known {
			data[config.ConfigMapKey] = l.settings.text
		}
		err = l.state.Save(ctx, data)
	}
	if err != nil && ctx.Err() == nil {
		l.metrics.Failed("state")
		l.Log.Error("cannot store the state, so nothing is bought", "cause", err)
	}
	return err == nil
}

// release ends the holds, so that no pod waits for a successor that may not
// come. The watch has ended, so it reads what it needs anew.
func (l *leader) release(term context.Context) {
	ctx, cancel := context.WithTimeout(term, releaseTimeout)
	defer cancel()
	if err := l.actuator.Release(ctx, l.memory.Steered()); err != nil {
		l.Log.Error("the next leader must end the holds", "cause", err)
	}
}
