package cloud

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Annotations by which a pod tells its kubelet how to act. They may change while it runs.
const (
	// UnreadyAnnotation, if "true", keeps a running pod from being Ready.
	UnreadyAnnotation = "testcluster.archscaler.io/unready"
	// StopAnnotation is a duration that replaces Behavior.PodStop.
	StopAnnotation = "testcluster.archscaler.io/stop-after"
	// ExitAnnotation ends a pod in the phase that it names, Succeeded or Failed.
	ExitAnnotation = "testcluster.archscaler.io/exit"
)

// podClock holds times that the API rounds to seconds.
type podClock struct{ bound, deleted time.Time }

func (c *Cloud) podChanged(pod *corev1.Pod, gone bool) {
	if pod.Spec.NodeName == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if gone {
		delete(c.podClocks, pod.UID)
		return
	}
	clock := c.podClocks[pod.UID]
	if clock.bound.IsZero() {
		clock.bound = time.Now()
	}
	if clock.deleted.IsZero() && pod.DeletionTimestamp != nil {
		clock.deleted = time.Now()
	}
	c.podClocks[pod.UID] = clock
	c.podLoop.Add(cache.MetaObjectToName(pod))
}

func (c *Cloud) podsOn(node string) []*corev1.Pod {
	objects, _ := c.pods.ByIndex(byNode, node) // fails only for an unknown index
	pods := make([]*corev1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = object.(*corev1.Pod)
	}
	return pods
}

// syncPod is the kubelet of every node, including those that a test created itself.
func (c *Cloud) syncPod(ctx context.Context, name cache.ObjectName) error {
	pod, err := corelisters.NewPodLister(c.pods).Pods(name.Namespace).Get(name.Name)
	if err != nil {
		return err
	}
	readiness := corev1.ConditionFalse
	if node, err := c.nodes.Get(pod.Spec.NodeName); err == nil {
		readiness = Readiness(node)
	} else if c.isTerminated(pod.Spec.NodeName) {
		// Real pods of a removed node are collected after a minute. These go at once.
		return c.removePod(ctx, pod)
	}
	instance, _ := c.instance(pod.Spec.NodeName)
	b := c.Behavior(instance.Pool)
	if d, err := time.ParseDuration(pod.Annotations[StopAnnotation]); err == nil {
		b.PodStop = d
	}
	c.mu.Lock()
	clock := c.podClocks[pod.UID]
	c.mu.Unlock()

	switch {
	case readiness == corev1.ConditionUnknown:
	case !clock.deleted.IsZero():
		if pod.DeletionGracePeriodSeconds != nil {
			b.PodStop = min(b.PodStop, time.Duration(*pod.DeletionGracePeriodSeconds)*time.Second)
		}
		if c.podLoop.Due(name, clock.deleted.Add(b.PodStop)) {
			return c.removePod(ctx, pod)
		}
	case readiness == corev1.ConditionTrue && pod.DeletionTimestamp == nil && !clock.bound.IsZero():
		if pod.Status.Phase != corev1.PodPending || c.podLoop.Due(name, clock.bound.Add(b.PodStart)) {
			return c.runPod(ctx, pod)
		}
	}
	return nil
}

// isTerminated tells the name of a terminated instance from that of a node yet to be created.
func (c *Cloud) isTerminated(node string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.terminated.Has(node)
}

func (c *Cloud) removePod(ctx context.Context, pod *corev1.Pod) error {
	return c.kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (c *Cloud) runPod(ctx context.Context, pod *corev1.Pod) error {
	phase, ready := corev1.PodRunning, pod.Annotations[UnreadyAnnotation] != "true"
	if exit, ok := pod.Annotations[ExitAnnotation]; ok {
		phase, ready = corev1.PodPhase(exit), false
	}
	if Finished(pod) || pod.Status.Phase == phase && PodReady(pod) == ready {
		return nil
	}
	pod = pod.DeepCopy()
	now, status := metav1.Now(), corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	pod.Status.Phase = phase
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = &now
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
		pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{{Type: kind, Status: status, LastTransitionTime: now}})
	}
	_, err := c.kube.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// PodReady reports whether a pod is Ready and not terminating.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Finished reports whether a pod has run to its end.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// OfDaemonSet reports whether a DaemonSet controls the pod.
func OfDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}
