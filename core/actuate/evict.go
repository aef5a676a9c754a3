package actuate

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/core/plan"
)

func (a *Actuator) evictAll(ctx context.Context, evictions []plan.Evict) bool {
	return a.inParallel(ctx, "evict", len(evictions), func(ctx context.Context, i int) error { return a.evict(ctx, evictions[i]) })
}

func (a *Actuator) evict(ctx context.Context, e plan.Evict) error {
	pod := e.Pod
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{
			GracePeriodSeconds: ptr.To(int64(e.Grace.Seconds())),
			// Without the UID, a successor of the same name would be evicted.
			Preconditions: &metav1.Preconditions{UID: &pod.UID},
		},
	}
	// The client would silently wait out a Retry-After. The planner asks again instead.
	err := a.kube.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Do(ctx).Error()
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return nil // it has left
	case apierrors.IsTooManyRequests(err):
		a.log.Info("an eviction must wait", "pod", pod.String(), "cause", err.Error())
		return nil
	case err != nil:
		a.events.Eventf(PodRef(pod), corev1.EventTypeWarning, plan.EventScaleDownFailed, "could not be evicted: %v", err)
		return fmt.Errorf("pod %s: %w", pod, err)
	}
	a.tally.Evicted(e.Reason)
	a.log.Info("evicted a pod", "pod", pod.String(), "node", pod.Node, "reason", e.Reason)
	if e.Reason == plan.TaintViolation {
		a.events.Eventf(PodRef(pod), corev1.EventTypeNormal, plan.TaintViolation, "evicted from %s, whose taints it does not tolerate", pod.Node)
	} else {
		a.events.Eventf(PodRef(pod), corev1.EventTypeNormal, plan.EventScaleDown, "evicted from %s, which is being removed: %s", pod.Node, e.Reason)
	}
	return nil
}
