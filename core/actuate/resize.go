package actuate

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
)

// maxResizeFailures is how many errors in a row make a refusal. The state is
// stored before each try, so the API server works, and the fault is the pool's.
const maxResizeFailures = 4

// resize writes the sizes one by one. It stops at a pool that has changed, since
// the rest of the plan may rest on the same outdated view.
func (a *Actuator) resize(ctx context.Context, resizes []plan.Resize) Result {
	var result Result
	for _, r := range resizes {
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		version, err := a.scaler.Resize(request, r.Pool.ID, r.From, r.To)
		cancel()
		switch {
		case err == nil:
			delete(a.resizeFailures, r.Pool.ID)
			note(&a.written, &a.written.pools, r.Pool.ID, version)
			result.Resized = append(result.Resized, r)
			a.announceResize(r)
		case errors.Is(err, nodepools.ErrStale):
			a.log.Info("planning again, as a pool has changed", "pool", r.Pool.Name)
			result.Failed = true
			return result
		case a.refuses(r.Pool.ID, err):
			delete(a.resizeFailures, r.Pool.ID)
			a.tally.Failed("resize")
			result.Refused = append(result.Refused, Refusal{r, err})
		default:
			a.tally.Failed("resize")
			a.logFailure(ctx, "resize", err)
			result.Failed = true
			return result
		}
	}
	return result
}

// refuses reports whether other pools should be tried in place of this one.
func (a *Actuator) refuses(pool nodepools.ID, err error) bool {
	if apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) {
		return false
	}
	a.resizeFailures[pool]++
	return a.resizeFailures[pool] >= maxResizeFailures || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

func (a *Actuator) announceResize(r plan.Resize) {
	a.log.Info("resized a pool", "pool", r.Pool.Name, "from", r.From, "to", r.To, "pods", len(r.For))
	if r.To < r.From {
		return
	}
	a.tally.Bought(r.To - r.From)
	change := fmt.Sprintf("%s %d->%d (max: %d)", r.Pool.ID, r.From, r.To, r.Pool.Bounds.Max)
	a.events.Event(&r.Pool.Object, corev1.EventTypeNormal, "ScaledUpGroup", "scale-up: "+change)
	for _, pod := range r.For {
		a.events.Event(PodRef(pod), corev1.EventTypeNormal, "TriggeredScaleUp", "pod triggered scale-up: [{"+change+"}]")
	}
}
