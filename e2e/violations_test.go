package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestEvictsTaintViolators(t *testing.T) {
	w := newWorkers(t, 1)
	tainted := w.nodes[0]
	w.Create(
		harness.Deployment("owned", 1),
		harness.Deployment("tolerating", 1, harness.Tolerating("dedicated")),
		harness.Pod("bare"),
		harness.Pod("annotated", harness.Annotated("descheduler.alpha.kubernetes.io/evict", "")),
	)
	for _, app := range []string{"owned", "tolerating", "bare", "annotated"} {
		w.AwaitReady(app, 1)
	}
	w.editNode(tainted, func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule})
	})
	const on = "descheduler: {removePodsViolatingNodeTaints: {enabled: true}}"
	w.SetConfig(on)
	dry := w.Run("--dry-run")
	dry.AwaitLog("would evict a pod")
	dry.Stop()

	w.SetConfig("")
	c := w.Run()
	c.AwaitLog("leading")
	w.Consistently("nothing is evicted with the option off", severalPasses, func() bool {
		return len(w.evicted()) == 0 && w.Replicas("workers") == 1
	})

	// The owned pod has nowhere to go until a new node is Ready.
	boot := func(b *cloud.Behavior) { b.NeverReady = !b.NeverReady }
	w.Cloud.Configure("workers", boot)
	w.SetConfig(on)
	w.AwaitReplicas("workers", 2)
	w.wantEvicted("annotated")
	w.Consistently("the owned pod waits for its room", severalPasses, func() bool { return len(w.evicted()) == 1 })

	w.Cloud.Configure("workers", boot)
	w.wantEvicted("annotated", "owned")
	if pod := w.AwaitReady("owned", 1)[0]; pod.Spec.NodeName == tainted {
		t.Errorf("%s is still on the tainted node", pod.Name)
	}
	w.Consistently("the other pods stay", severalPasses, func() bool { return len(w.evicted()) == 2 && w.Replicas("workers") == 2 })
	w.awaitEventOn("annotated", plan.TaintViolation, "evicted from "+tainted)
	w.awaitSeries(c, `archscaler_evictions_total{reason="TaintViolation"} 2`)
}
