package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestDrainsAStatefulSetPod(t *testing.T) {
	w := newWorkers(t, 2)
	goes, stays := w.nodes[0], w.nodes[1]
	w.pin(stays)
	w.start(goes, harness.StatefulSet("db", 1), 1)
	before := w.AwaitReady("db", 1)[0]
	w.SetConfig(shrinkAtOnce)

	proxy := w.Proxy()
	dry := w.RunAs(proxy.Route(w.Config), "run", "--dry-run")
	dry.AwaitLog("would remove a node")
	dry.Stop()
	if writes := proxy.Requests(`^(POST|PUT|PATCH|DELETE) `); len(writes) > 0 {
		t.Errorf("a dry run wrote: %v", writes)
	}

	c := w.RunAs(proxy.Route(w.Config), "run")
	w.wantInstances(stays)
	after := w.AwaitReady("db", 1)[0]
	if after.Name != before.Name || after.UID == before.UID || after.Spec.NodeName != stays {
		t.Errorf("got pod %s (%s) on %s, want a new %s on %s", after.Name, after.UID, after.Spec.NodeName, before.Name, stays)
	}
	w.wantEvicted("db")
	if asked := proxy.Requests(`/eviction`); len(asked) != 1 || !strings.Contains(string(asked[0].Body), string(before.UID)) {
		t.Errorf("got the evictions %v, want one that names the UID %s", asked, before.UID)
	}
	w.awaitEventOn(goes, plan.EventScaleDown, "draining")
	w.awaitEventOn(goes, plan.EventScaleDown, "removed machine")
	w.awaitEventOn(before.Name, plan.EventScaleDown, "evicted from "+goes)
	w.awaitSeries(c, `cluster_autoscaler_scaled_down_nodes_total{reason="underutilized"} 1`)
	w.awaitSeries(c, `archscaler_evictions_total{reason="Underused"} 1`)
}

func TestLeavesNoTaintAtTheMinimum(t *testing.T) {
	w := newWorkers(t, 30)
	w.SetConfig("scaleDown: {unneededTime: 1h}")
	c := w.Run()
	w.Await("30 candidates", func() bool {
		return !slices.ContainsFunc(w.Nodes(""), func(n corev1.Node) bool { return !harness.HasTaint(&n, plan.CandidateTaint) })
	})
	w.awaitSeries(c, "cluster_autoscaler_unneeded_nodes_count 30")

	// The controller comes back to 30 tainted nodes, of which only 15 may go.
	c.Kill()
	w.SetMinimum("workers", 15)
	w.SetConfig(shrinkAtOnce)
	c.Restart()
	for _, node := range w.AwaitNodes("workers", 15) {
		if marked(&node) {
			t.Errorf("%s is left with the taints %v", node.Name, node.Spec.Taints)
		}
	}
	w.AwaitReplicas("workers", 15)
	w.Consistently("15 replicas", severalPasses, func() bool { return w.Replicas("workers") == 15 })
	w.awaitSeries(c, `cluster_autoscaler_scaled_down_nodes_total{reason="empty"} 15`)
}

func TestObeysDisruptionBudgets(t *testing.T) {
	w := newWorkers(t, 4)
	doubly, crashing, paced, spare := w.nodes[0], w.nodes[1], w.nodes[2], w.nodes[3]
	w.pin(spare)
	w.start(doubly, harness.Deployment("doubly", 1), 1)
	w.start(crashing, harness.Deployment("crashing", 1, harness.Unready), 1)
	w.start(paced, harness.Deployment("paced", 3), 3)
	second, lenient := harness.Budget("doubly", 0), harness.Budget("crashing", 1)
	second.Name, lenient.Spec.UnhealthyPodEvictionPolicy = "second", new(policyv1.AlwaysAllow)
	w.Create(harness.Budget("doubly", 0), second, lenient, harness.Budget("paced", 2))
	w.SetConfig(shrinkAtOnce)

	proxy := w.Proxy()
	w.RunAs(proxy.Route(w.Config), "run")
	w.wantInstances(doubly, spare)
	w.AwaitReady("paced", 3)
	w.wantEvicted("crashing", "paced", "paced", "paced")
	if breaches := w.Seen.BudgetBreaches(); len(breaches) > 0 {
		t.Errorf("broken budgets: %v", breaches)
	}
	if asked := proxy.Requests(`/pods/doubly.*/eviction`); len(asked) > 0 || marked(w.node(doubly)) {
		t.Errorf("tried to drain the pod with two budgets: %v", asked)
	}
	if stay := w.whyStays(doubly); stay.Reason != plan.StayBudget || !strings.Contains(stay.Detail, "two disruption budgets") {
		t.Errorf("%s stays for %v, want its two budgets", doubly, stay)
	}
}

func TestCallsOffDrains(t *testing.T) {
	w := newWorkers(t, 4)
	refused, joined, circling, spare := w.nodes[0], w.nodes[1], w.nodes[2], w.nodes[3]
	w.pin(spare)
	w.start(refused, harness.Deployment("refused", 1), 1)
	w.start(joined, harness.Deployment("slow", 1, harness.Annotated(cloud.StopAnnotation, "1h")), 1)
	w.Create(harness.Deployment("circling", 1, harness.OnNode(circling)))
	w.AwaitReady("circling", 1)
	w.SetConfig(`
scaleDown: {unneededTime: 0s, maxDrainTime: 8s}
consolidation: {enabled: false, maxDisruptedNodes: 100%}`)

	proxy := w.Proxy()
	proxy.Inject(testcluster.Fault{Match: `/pods/refused.*/eviction`, Status: 429})
	w.RunAs(proxy.Route(w.Config), "run")
	w.awaitTaint(joined, plan.DeletionTaint)
	w.Create(harness.Deployment("late", 1, harness.OnNode(joined), harness.Annotated(safeToEvict, "false")))

	w.awaitEventOn(joined, plan.EventScaleDownFailed, "not safe to evict")
	w.awaitEventOn(refused, plan.EventScaleDownFailed, "could not be evicted within 8s")
	w.awaitEventOn(circling, plan.EventScaleDownFailed, "although it is closed")
	w.awaitUnmarked(w.nodes...)
	w.wantInstances(w.nodes...)
	if evicted := slices.DeleteFunc(w.evicted(), func(app string) bool { return app == "slow" }); !slices.Equal(evicted, []string{"circling"}) {
		t.Errorf("evicted %v, want only the pod that comes back, and only once", evicted)
	}
}

const clusterVersionCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterversions.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ClusterVersion, plural: clusterversions}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func clusterVersion(progressing string) string {
	return `
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status: {conditions: [{type: Progressing, status: "` + progressing + `"}]}`
}

func TestRespectsUpgradesAndMaintenance(t *testing.T) {
	w := newWorkers(t, 3)
	drained, cordoned, updating := w.nodes[0], w.nodes[1], w.nodes[2]
	w.ApplyYAML(clusterVersionCRD)
	w.ApplyYAML(clusterVersion("True"))
	w.cordon(cordoned, true)
	w.editNode(updating, func(n *corev1.Node) {
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, "machineconfiguration.openshift.io/desiredConfig", "rendered-worker-2")
	})
	w.editNode(drained, func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: plan.CandidateTaint, Value: "1", Effect: corev1.TaintEffectPreferNoSchedule})
	})
	w.SetConfig(shrinkAtOnce)

	w.Run()
	w.awaitUnmarked(drained)
	w.Consistently("the drained node is left alone", severalPasses, func() bool { return !marked(w.node(drained)) })
	if stay := w.whyStays(drained); stay.Reason != plan.StayPaused {
		t.Errorf("%s stays for %v, want the upgrade", drained, stay)
	}

	w.ApplyYAML(clusterVersion("False"))
	w.wantInstances(cordoned, updating)
	if !w.node(cordoned).Spec.Unschedulable {
		t.Error("someone else's cordon was lifted")
	}
}

func TestMovesToArm64(t *testing.T) {
	w := newWorkers(t, 3)
	either := harness.Arch("amd64", "arm64")
	w.Create(
		harness.Deployment("web", 6, either, harness.Requests("1", "1Gi")), harness.Budget("web", 5),
		harness.StatefulSet("cache", 3, either, harness.Requests("1", "1Gi")), harness.Budget("cache", 2),
	)
	w.AwaitReady("web", 6)
	w.AwaitReady("cache", 3)
	w.SetConfig(`
scaleDown: {unneededTime: 0s, delayAfterAdd: 0s}
consolidation: {minNodeAge: 0s}`)
	c := w.Run()
	c.AwaitLog("leading")

	w.AddPools(harness.Pool{Name: "arm", Type: "m7g.xlarge"})
	w.Await("the amd64 nodes to go", func() bool {
		if waiting := w.pendingForRoom(); waiting != "" {
			t.Fatalf("%s has no place\n%s", waiting, w.Describe())
		}
		return len(w.Nodes("workers")) == 0
	})
	w.AwaitReady("web", 6)
	w.AwaitReady("cache", 3)
	w.AwaitNodes("arm", 3)
	if breaches := w.Seen.BudgetBreaches(); len(breaches) > 0 {
		t.Errorf("broken budgets: %v", breaches)
	}
	if most, peak := w.Seen.MostEvictions(), w.Seen.PeakReplicas("arm"); most > 2 || peak > 3 {
		t.Errorf("a pod was evicted %d times, and the pool grew to %d; want at most 2 and 3", most, peak)
	}
	w.awaitSeries(c, `cluster_autoscaler_scaled_down_nodes_total{reason="replaced"} 3`)
}

// pendingForRoom names a pod for which a node had to be bought, if there is one.
func (w workers) pendingForRoom() string {
	var events corev1.EventList
	w.Must(w.Client.List(w.t.Context(), &events, client.MatchingFields{"reason": "TriggeredScaleUp"}))
	if len(events.Items) == 0 {
		return ""
	}
	return events.Items[0].InvolvedObject.Name
}
