package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

// The pool's own controller would rather delete either sibling, and the reply to the decrement is lost.
func TestRemovesExactlyTheDrainedMachine(t *testing.T) {
	w := newWorkers(t, 4)
	failed, annotated, goes, plain := w.nodes[0], w.nodes[1], w.nodes[2], w.nodes[3]
	w.pin(failed, annotated, plain)
	siblings := []string{w.MachineBehind(failed).GetName(), w.MachineBehind(annotated).GetName(), w.MachineBehind(plain).GetName()}
	w.AnnotateForDeletion(annotated)
	w.LoseInstance(failed)
	w.SetConfig(shrinkAtOnce)

	proxy := w.Proxy()
	proxy.Inject(testcluster.Fault{Match: w.PoolWrites("workers"), Times: 1, DropReply: true})
	c := w.RunAs(proxy.Route(w.Config), "run")
	w.awaitGone(goes)
	w.Await("the sibling's annotation to be back", func() bool { return slices.Equal(w.AnnotatedForDeletion("workers"), []string{annotated}) })
	w.Consistently("only the drained machine is gone", severalPasses, func() bool {
		var left []string
		for _, m := range w.MachinesOf("workers") {
			if m.GetDeletionTimestamp() == nil {
				left = append(left, m.GetName())
			}
		}
		return w.Replicas("workers") == 3 && slices.Equal(slices.Sorted(slices.Values(left)), slices.Sorted(slices.Values(siblings)))
	})
	if writes := proxy.Requests(w.PoolWrites("workers")); len(writes) == 0 || !writes[0].Faulted {
		t.Errorf("no reply was lost: %v", writes)
	}
	w.awaitSeries(c, `cluster_autoscaler_scaled_down_nodes_total{reason="empty"} 1`)
}

func TestTheNextLeaderFinishesOrUndoesRemovals(t *testing.T) {
	w := newWorkers(t, 5)
	annotatedGoes, annotatedStays, drainingGoes, drainingStays, spare := w.nodes[0], w.nodes[1], w.nodes[2], w.nodes[3], w.nodes[4]
	w.pin(spare)
	w.start(drainingGoes, harness.Deployment("moves", 1), 1)
	w.start(drainingStays, harness.Deployment("rests", 1), 1)
	w.SetConfig(shrinkAtOnce)

	// Neither evictions nor the decrement get through, so each removal stops halfway.
	proxy := w.Proxy()
	proxy.Inject(testcluster.Fault{Match: `/eviction`, Status: 429})
	proxy.Inject(testcluster.Fault{Match: w.PoolWrites("workers"), Status: 503})
	first := w.RunAs(proxy.Route(w.Config), "run")
	w.Await("two machines annotated for deletion", func() bool { return len(w.AnnotatedForDeletion("workers")) == 2 })
	first.Kill()
	for _, name := range w.nodes[:4] {
		if node := w.node(name); !node.Spec.Unschedulable || !harness.HasTaint(node, plan.DeletionTaint) {
			t.Fatalf("%s is not closed\n%s", name, w.Describe())
		}
	}

	w.pin(annotatedStays, drainingStays)
	w.Run()
	w.awaitGone(annotatedGoes)
	w.wantInstances(annotatedStays, drainingStays, spare)
	w.awaitUnmarked(annotatedStays, drainingStays)
	w.Await("no annotation for deletion", func() bool { return len(w.AnnotatedForDeletion("workers")) == 0 })
	w.wantEvicted("moves")
}

func TestRemovesALongUnreadyNode(t *testing.T) {
	w := newWorkers(t, 2)
	dead, alive := w.nodes[0], w.nodes[1]
	w.pin(alive)
	brief := func(t *corev1.PodTemplateSpec) { t.Spec.TerminationGracePeriodSeconds = new(int64(1)) }
	w.start(dead, harness.StatefulSet("db", 1, brief), 1)
	w.Cloud.SetReady(dead, corev1.ConditionUnknown)
	w.SetConfig("{scaleDown: {unreadyTime: 1s}, maxNodeProvisionTime: 5s}")

	c := w.Run()
	w.wantInstances(alive)
	w.Await("the pod to run on the other node", func() bool { return w.AwaitReady("db", 1)[0].Spec.NodeName == alive })
	w.awaitSeries(c, `cluster_autoscaler_scaled_down_nodes_total{reason="unready"} 1`)
}
