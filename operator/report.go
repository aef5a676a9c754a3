package operator

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/archscaler/archscaler/operator/internal/stock"
)

// finding is something that holds of an object. The stock kinds have no status
// to keep it in, so it becomes an event and a line of the log.
type finding struct {
	object                     *unstructured.Unstructured
	eventType, reason, message string
}

type findings []finding

func (f *findings) inform(object *unstructured.Unstructured, reason, format string, args ...any) {
	*f = append(*f, finding{object, corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...)})
}

func (f *findings) warn(object *unstructured.Unstructured, reason, format string, args ...any) {
	*f = append(*f, finding{object, corev1.EventTypeWarning, reason, fmt.Sprintf(format, args...)})
}

// reporter says each finding once, when it starts to hold. It serves one worker.
type reporter struct {
	events record.EventRecorder
	said   map[reconcile.Request]map[statement]bool
}

type statement struct {
	object  types.UID
	message string
}

func newReporter(events record.EventRecorder) *reporter {
	return &reporter{events: events, said: map[reconcile.Request]map[statement]bool{}}
}

// report takes the outcome of one reconciliation of subject.
func (r *reporter) report(ctx context.Context, request reconcile.Request, subject *unstructured.Unstructured, found findings, err error) {
	if err != nil && !apierrors.IsConflict(err) && subject.GetUID() != "" {
		found.warn(subject, "Failed", "%v", err)
	}
	before, now := r.said[request], map[statement]bool{}
	if err != nil && before != nil {
		now = before // what was not reached may still hold
	}
	for _, f := range found {
		s := statement{f.object.GetUID(), f.message}
		if !before[s] {
			r.events.Event(f.object, f.eventType, f.reason, f.message)
			log.FromContext(ctx).Info(f.message, "object", stock.Describe(f.object), "reason", f.reason)
		}
		now[s] = true
	}
	if r.said[request] = now; len(now) == 0 {
		delete(r.said, request)
	}
}
