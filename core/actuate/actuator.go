// Package actuate carries out a plan's actions. It decides nothing: it writes,
// checks once more before what cannot be undone, and says what happened.
package actuate

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
)

const (
	workers        = 16
	requestTimeout = 10 * time.Second
)

// Tally is told what was done. It must be safe for concurrent use.
type Tally interface {
	Bought(nodes int)
	Removed(reason plan.RemovalReason)
	Evicted(reason string)
	Failed(action string)
}

// Actuator writes to a cluster. Its methods are for one goroutine.
type Actuator struct {
	kube   kubernetes.Interface
	scaler nodepools.Scaler
	events record.EventRecorder
	tally  Tally
	log    *slog.Logger

	written  written
	removals removals
	// nominated holds the nominations that the cache may not show yet.
	nominated map[types.UID]nomination
	// resizeFailures counts each pool's failed resizes in a row.
	resizeFailures map[nodepools.ID]int
}

// New returns an actuator.
func New(kube kubernetes.Interface, scaler nodepools.Scaler, events record.EventRecorder, tally Tally, log *slog.Logger) *Actuator {
	return &Actuator{
		kube: kube, scaler: scaler, events: events, tally: tally, log: log,
		nominated: map[types.UID]nomination{}, resizeFailures: map[nodepools.ID]int{},
	}
}

// Result is what the planner must remember of some actions.
type Result struct {
	// Resized lists the resizes that were written, but for pools from which
	// machines are being removed, whose size is about to change again.
	Resized []plan.Resize
	// Refused lists those that trying again will not help.
	Refused []Refusal
	// Failed is set if any write failed.
	Failed bool
}

// Refusal is a resize that the API server rejects.
type Refusal struct {
	plan.Resize
	Cause error
}

// Apply takes the actions. Removals of machines go on in the background, until
// they end or ctx does.
func (a *Actuator) Apply(ctx context.Context, actions plan.Actions) Result {
	for _, event := range actions.Events {
		a.announce(event)
	}
	// Nominations must stand before the taints that hold their nodes are lifted.
	ok := a.nominate(ctx, actions.Nominations)
	ok = a.mark(ctx, actions.Marks) && ok
	// A removal may lower a pool just after its resize, and be over before Apply is.
	shrinking := a.removals.pools()
	result := a.resize(ctx, actions.Resizes)
	ok = a.evictAll(ctx, actions.Evictions) && ok
	shrinking = append(shrinking, a.remove(ctx, actions)...)

	result.Resized = slices.DeleteFunc(result.Resized, func(r plan.Resize) bool { return slices.Contains(shrinking, r.Pool.ID) })
	result.Failed = result.Failed || !ok
	return result
}

// Wait returns when no removal is running.
func (a *Actuator) Wait() { a.removals.running.Wait() }

func (a *Actuator) announce(event plan.Event) {
	kind, level := corev1.EventTypeNormal, slog.LevelInfo
	if event.Warning {
		kind, level = corev1.EventTypeWarning, slog.LevelWarn
	}
	a.events.Event(&event.Object, kind, event.Reason, event.Message)
	a.log.Log(context.Background(), level, event.Message, "event", event.Reason)
}

// inParallel does n writes, and reports whether all succeeded.
func (a *Actuator) inParallel(ctx context.Context, action string, n int, write func(ctx context.Context, i int) error) bool {
	var first sync.Once
	ok := true
	workqueue.ParallelizeUntil(ctx, workers, n, func(i int) {
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if err := write(request, i); err != nil {
			a.tally.Failed(action)
			// The rest of a batch mostly fails for the same cause.
			first.Do(func() {
				ok = false
				a.logFailure(ctx, action, err)
			})
		}
	})
	return ok
}

func (a *Actuator) logFailure(ctx context.Context, action string, err error) {
	if ctx.Err() == nil {
		a.log.Error("a write failed and will be tried again", "action", action, "cause", err)
	}
}

// PodRef refers to a pod in an event.
func PodRef(pod *cluster.Pod) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}
