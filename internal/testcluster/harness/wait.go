package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

// Patience is how long a wait lasts before the test fails.
const Patience = 2 * time.Minute

const pollInterval = 100 * time.Millisecond

// Await waits until done. If that takes too long it describes the cluster and ends the test.
func (e *Env) Await(what string, done func() bool) {
	e.t.Helper()
	for start := time.Now(); !done(); {
		waited := time.Since(start)
		if waited > Patience {
			e.t.Fatalf("gave up waiting for %s\n%s", what, e.Describe())
		}
		e.Must(e.Err())
		time.Sleep(min(pollInterval+waited/20, time.Second)) // long waits are those on big clusters
	}
}

// Consistently requires that something holds for a time. It is for showing that nothing happens.
func (e *Env) Consistently(what string, d time.Duration, holds func() bool) {
	e.t.Helper()
	for start := time.Now(); time.Since(start) < d; time.Sleep(pollInterval) {
		if !holds() {
			e.t.Fatalf("no longer true: %s\n%s", what, e.Describe())
		}
	}
}

// AwaitReady waits until exactly n pods of an app are Ready, and returns them.
func (e *Env) AwaitReady(app string, n int) []corev1.Pod {
	e.t.Helper()
	return e.awaitPods(app, n, "Ready", cloud.PodReady)
}

// AwaitUnschedulable waits until the scheduler has turned down exactly n pods of an app.
func (e *Env) AwaitUnschedulable(app string, n int) []corev1.Pod {
	e.t.Helper()
	return e.awaitPods(app, n, "unschedulable", func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		})
	})
}

func (e *Env) awaitPods(app string, n int, state string, is func(*corev1.Pod) bool) (pods []corev1.Pod) {
	e.t.Helper()
	e.Await(fmt.Sprintf("%d %s pods of %q", n, state, app), func() bool {
		pods = slices.DeleteFunc(e.Pods(app), func(pod corev1.Pod) bool { return !is(&pod) })
		return len(pods) == n
	})
	return pods
}

// AwaitNodes waits until a pool has exactly n nodes, all Ready, and returns them.
func (e *Env) AwaitNodes(pool string, n int) (nodes []corev1.Node) {
	e.t.Helper()
	e.Await(fmt.Sprintf("%d Ready nodes in %q", n, pool), func() bool {
		nodes = e.Nodes(pool)
		return len(nodes) == n && !slices.ContainsFunc(nodes, func(node corev1.Node) bool {
			return cloud.Readiness(&node) != corev1.ConditionTrue || HasTaint(&node, corev1.TaintNodeNotReady)
		})
	})
	return nodes
}

// AwaitReplicas waits until a pool's size is set to n.
func (e *Env) AwaitReplicas(pool string, n int) {
	e.t.Helper()
	e.Await(fmt.Sprintf("%d replicas of %s", n, pool), func() bool { return e.Replicas(pool) == n })
}

// AwaitEvent waits for an event with a reason, in any namespace.
func (e *Env) AwaitEvent(reason string) corev1.Event {
	e.t.Helper()
	var events corev1.EventList
	e.Await("the event "+reason, func() bool {
		e.Must(e.Client.List(e.t.Context(), &events, client.MatchingFields{"reason": reason}))
		if len(events.Items) == 0 && e.Pools != e {
			e.Must(e.Pools.Client.List(e.t.Context(), &events, client.MatchingFields{"reason": reason}))
		}
		return len(events.Items) > 0
	})
	return events.Items[0]
}

// Pods returns the pods labelled app=<app>, or for "" all that are not of a DaemonSet.
func (e *Env) Pods(app string) []corev1.Pod {
	e.t.Helper()
	var options metav1.ListOptions
	if app != "" {
		options.LabelSelector = appLabel + "=" + app
	}
	pods, err := e.Kube.CoreV1().Pods(metav1.NamespaceAll).List(e.t.Context(), options)
	e.Must(err)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return app == "" && cloud.OfDaemonSet(&pod) })
}

// Nodes returns the nodes of a pool, or for "" all nodes.
func (e *Env) Nodes(pool string) []corev1.Node {
	e.t.Helper()
	var nodes corev1.NodeList
	e.Must(e.Client.List(e.t.Context(), &nodes))
	return slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return pool != "" && e.PoolOf(node.Name) != pool })
}

// PoolOf returns the pool of a node, or "" if no instance is behind it.
func (e *Env) PoolOf(node string) string {
	for _, instance := range e.Cloud.Instances() {
		if instance.Node == node {
			return instance.Pool
		}
	}
	return ""
}

// HasTaint reports whether a node has a taint with the key.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// Describe lists the pools, machines, nodes and first pods, for a failure's message.
func (e *Env) Describe() string {
	var out strings.Builder
	e.describePools(&out)
	for _, node := range e.Nodes("") {
		fmt.Fprintf(&out, "node %s of %s: Ready=%s, taints %v\n", node.Name, e.PoolOf(node.Name), cloud.Readiness(&node), node.Spec.Taints)
	}
	pods := e.Pods("")
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(string(a.Status.Phase), string(b.Status.Phase)) })
	for _, pod := range pods[:min(len(pods), 30)] {
		fmt.Fprintf(&out, "pod %s: %s on %q, nominated for %q, Ready=%t\n", pod.Name, pod.Status.Phase, pod.Spec.NodeName, pod.Status.NominatedNodeName, cloud.PodReady(&pod))
	}
	return out.String()
}
