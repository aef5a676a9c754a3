package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

var (
	amdPool = harness.Pool{Name: "amd", Type: "m6i.xlarge"}
	armPool = harness.Pool{Name: "arm", Type: "m7g.xlarge"}
	// eitherArch makes the cheaper armPool the first choice.
	eitherArch = harness.Arch("amd64", "arm64")
	// wholeNode leaves no room for a second such pod on an xlarge.
	wholeNode = harness.Requests("3", "1Gi")

	complaint = regexp.MustCompile(`.*"level":"(WARN|ERROR)".*`)
)

func requireQuietLog(t *testing.T, c *harness.Controller) {
	t.Helper()
	if lines := complaint.FindAllString(c.Log(), -1); lines != nil {
		t.Errorf("the log complains:\n%s", strings.Join(lines, "\n"))
	}
}

func requirePeak(t *testing.T, e *harness.Env, pool string, want int) {
	t.Helper()
	e.Await("the observer to catch up", func() bool { return e.Seen.PeakReplicas(pool) >= want })
	if got := e.Seen.PeakReplicas(pool); got != want {
		t.Errorf("%s grew to %d, want %d", pool, got, want)
	}
}

func awaitMetric(e *harness.Env, c *harness.Controller, line string) {
	e.Await("the metric "+line, func() bool { return strings.Contains(c.Get("/metrics"), "\n"+line+"\n") })
}

func TestBuysTheArchitectureThatAPodNeeds(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(amdPool, armPool)
	c := e.Run("--leader-elect=true")
	c.AwaitLog("leading")

	e.Create(harness.Deployment("curl", 1, harness.Arch("arm64")))
	e.AwaitUnschedulable("curl", 1)
	start := time.Now()
	e.AwaitReplicas("arm", 1)
	t.Logf("bought %.1f s after the pod became unschedulable", time.Since(start).Seconds())
	pod := e.AwaitReady("curl", 1)[0]
	requirePeak(t, e, "arm", 1)
	requirePeak(t, e, "amd", 0)

	if event := e.AwaitEvent("TriggeredScaleUp"); event.InvolvedObject.UID != pod.UID || !strings.Contains(event.Message, "arm 0->1") {
		t.Errorf("the event is %q, on %s", event.Message, event.InvolvedObject.Name)
	}
	e.Create(harness.Pod("huge", harness.Arch("arm64"), harness.Requests("96", "1Gi")))
	if event := e.AwaitEvent("NotTriggerScaleUp"); !strings.Contains(event.Message, "needs 96 CPU") {
		t.Errorf("the event is %q", event.Message)
	}
	awaitStatus(t, e, "workload: apps/huge")
	awaitStatus(t, e, "before: 0.1632")
	for _, line := range []string{
		`archscaler_hourly_cost_usd{arch="arm64",pool="arm"} 0.1632`,
		`archscaler_cost_to_bound_ratio 1`,
		`archscaler_pods_landed_as_planned_total 1`,
		`archscaler_unplaceable_pods 1`,
		`cluster_autoscaler_scaled_up_nodes_total 1`,
		`cluster_autoscaler_nodes_count{state="ready"} 1`,
		`cluster_autoscaler_cluster_safe_to_autoscale 1`,
	} {
		awaitMetric(e, c, line)
	}
	c.Get("/healthz")
	c.Get("/readyz")
	c.Stop()
	requireQuietLog(t, c)
	if strings.Contains(strings.ToLower(c.Log()), "option") {
		t.Error("the log speaks of options")
	}
}

func TestFollowsEditsOfTheConfig(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(
		harness.Pool{Name: "tight", Type: "m6i.xlarge"},
		harness.Pool{Name: "cheap", Type: "m6i.2xlarge", Annotations: map[string]string{"archscaler.io/hourly-price": "0.1"}},
	)
	c := e.Run()
	// Each pod needs a node of its own.
	web := harness.Deployment("web", 1, harness.OnePerNode)
	add := func() { e.Edit(web, func() { *web.Spec.Replicas++ }) }
	e.Create(web)
	e.AwaitReplicas("cheap", 1)

	loads := strings.Count(c.Log(), "loaded the config")
	e.SetConfig("expander: {weights: {price: 0, utilization: 1}}")
	e.Await("the reload", func() bool { return strings.Count(c.Log(), "loaded the config") > loads })
	add()
	e.AwaitReplicas("tight", 1)

	e.SetConfig("expander: {weightz: {price: 1}}")
	if event := e.AwaitEvent("InvalidConfig"); !strings.Contains(event.Message, "weightz") {
		t.Errorf("the event %q does not name the key", event.Message)
	}
	awaitStatus(t, e, "configError")
	awaitMetric(e, c, "archscaler_config_valid 0")
	add()
	e.AwaitReplicas("tight", 2)

	c.Restart() // the last good config outlives the process
	add()
	e.AwaitReplicas("tight", 3)
	e.AwaitReady("web", 4)
	requirePeak(t, e, "cheap", 1)
}

// createBatch needs two full nodes, each with one large pod and two small ones.
func createBatch(e *harness.Env) {
	e.Create(
		harness.Deployment("large", 2, harness.Requests("2", "1Gi")),
		harness.Deployment("small", 4, harness.Requests("750m", "1Gi")),
	)
	e.AwaitUnschedulable("", batchPods)
}

const batchPods = 6

func isHeld(node corev1.Node) bool { return harness.HasTaint(&node, plan.ReservedTaint) }

func awaitNoSteering(e *harness.Env) {
	e.Await("no hold and no nomination", func() bool {
		return !slices.ContainsFunc(e.Nodes(""), isHeld) && !slices.ContainsFunc(e.Pods(""), isNominated)
	})
}

func isNominated(pod corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != ""
}

func TestSteersPodsToTheNodesBoughtForThem(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Cloud.Configure(".*", func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot = 3*time.Second, 6*time.Second })
	e.AddPools(amdPool)
	createBatch(e)
	c := e.Run()
	e.Await("a hold", func() bool { return slices.ContainsFunc(e.Nodes(""), isHeld) })
	e.AwaitReady("", batchPods)
	awaitNoSteering(e)
	awaitMetric(e, c, "archscaler_pods_landed_as_planned_total 6")
	requirePeak(t, e, "amd", 2)
	requireQuietLog(t, c)
}

func TestPlacesAllPodsWithSteeringOff(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.SetConfig("scaleUp: {steering: {enabled: false}}")
	e.AddPools(amdPool)
	createBatch(e)
	proxy := e.Proxy()
	e.RunAs(proxy.Route(e.Config), "run")
	e.AwaitReady("", batchPods)
	if writes := proxy.Requests(`^PATCH .*/(nodes|pods)/`); len(writes) > 0 {
		t.Errorf("steering is off, yet: %v", writes)
	}
}

func TestPlacesAllPodsWhenNominationsAreWiped(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(amdPool)
	createBatch(e)
	e.Run()
	wipe := client.RawPatch(types.MergePatchType, []byte(`{"status":{"nominatedNodeName":""}}`))
	e.Await("all pods to run", func() bool {
		pods := e.Pods("")
		for _, pod := range pods {
			if isNominated(pod) {
				_ = e.Client.Status().Patch(t.Context(), &pod, wipe) // it may have been bound since
			}
		}
		return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !cloud.PodReady(&pod) })
	})
	awaitNoSteering(e)
}
