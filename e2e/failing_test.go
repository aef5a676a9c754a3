package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestFallsBackWhenOutOfStock(t *testing.T) {
	t.Parallel()
	for name, stock := range map[string]cloud.Stock{"stuck provisioning": cloud.Exhausted, "failed": cloud.Refused} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.SetConfig("scaleUp: {backoff: {initial: 8s}}")
			e.Cloud.Configure("arm.*", func(b *cloud.Behavior) { b.Stock = stock })
			e.AddPools(amdPool, armPool, harness.Pool{Name: "arm-spot", Type: "m7g.xlarge", Spot: true})
			c := e.Run()
			c.AwaitLog("leading")

			start := time.Now()
			e.Create(harness.Deployment("web", 3, eitherArch, wholeNode))
			e.AwaitReady("web", 3)
			t.Logf("running on amd64 after %.1f s", time.Since(start).Seconds())
			e.AwaitEvent(plan.EventFailedToScaleUp)
			e.Await("the failed machines to go", func() bool {
				return e.Replicas("arm")+e.Replicas("arm-spot")+len(e.MachinesOf("arm"))+len(e.MachinesOf("arm-spot")) == 0
			})
			requirePeak(t, e, "amd", 3)

			e.Cloud.Configure("arm.*", func(b *cloud.Behavior) { b.Stock, b.MinBoot, b.MaxBoot = cloud.InStock, cloud.Forever, cloud.Forever })
			awaitMetric(e, c, `archscaler_pool_backoff{pool="arm"} 0`)
			awaitMetric(e, c, `archscaler_pool_backoff{pool="arm-spot"} 0`)
			e.Create(harness.Deployment("more", 3, eitherArch, wholeNode))
			e.AwaitReplicas("amd", 4)
			e.AwaitReplicas("arm", 1)
			e.AwaitReplicas("arm-spot", 1)
		})
	}
}

func TestWritesToScaleThatFail(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(amdPool, armPool)
	proxy := e.Proxy()
	const scaleArm = `^(PUT|PATCH) .*/arm/scale`
	proxy.Inject(testcluster.Fault{Match: scaleArm, Times: 2, Status: http.StatusConflict})
	proxy.Inject(testcluster.Fault{Match: scaleArm, Times: 1, DropReply: true})
	e.RunAs(proxy.Route(e.Config), "run")

	// Conflicts and a lost reply neither back the pool off nor buy twice.
	e.Create(harness.Deployment("web", 1, eitherArch, wholeNode))
	e.AwaitReady("web", 1)
	requirePeak(t, e, "arm", 1)
	requirePeak(t, e, "amd", 0)

	// A pool that cannot be written to, as behind a broken webhook, gives way.
	proxy.Inject(testcluster.Fault{Match: scaleArm, Status: http.StatusInternalServerError})
	e.Create(harness.Deployment("more", 1, eitherArch, wholeNode))
	e.AwaitReady("more", 1)
	e.AwaitEvent(plan.EventFailedToScaleUp)
	requirePeak(t, e, "amd", 1)
}

func TestBacksOffWhenReplicasAreReset(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Cloud.Configure("arm", func(b *cloud.Behavior) { b.NeverRegisters = true })
	e.AddPools(amdPool, armPool)
	e.Run()
	e.Create(harness.Deployment("web", 1, eitherArch))
	e.AwaitReplicas("arm", 1)
	e.Scale("arm", 0)
	if event := e.AwaitEvent(plan.EventReplicasReset); event.InvolvedObject.Name != "arm" {
		t.Errorf("the event is on %s", event.InvolvedObject.Name)
	}
	e.AwaitReady("web", 1)
	awaitStatus(t, e, "GitOps")
	if got := e.Replicas("arm"); got != 0 {
		t.Errorf("arm was grown again, to %d", got)
	}
}

// setUpHold makes a batch whose hold lasts: the node of pool slow does not come
// until the returned function is called.
func setUpHold(e *harness.Env) (boot func()) {
	e.Cloud.Configure("slow", func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot = cloud.Forever, cloud.Forever })
	e.SetConfig("scaleUp: {steering: {maxHold: 10m}}")
	e.AddPools(amdPool, harness.Pool{Name: "slow", Type: "m7g.xlarge"})
	e.Create(harness.Deployment("first", 1, harness.Arch("amd64")), harness.Deployment("second", 1, harness.Arch("arm64")))
	e.AwaitUnschedulable("", 2)
	return func() {
		e.Cloud.Configure("slow", func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot = time.Second, time.Second })
	}
}

func awaitHold(e *harness.Env) {
	e.AwaitNodes("amd", 1)
	e.Await("a hold", func() bool { return slices.ContainsFunc(e.Nodes("amd"), isHeld) })
}

func requireCleanEnd(t *testing.T, e *harness.Env) {
	t.Helper()
	e.AwaitReady("", 2)
	awaitNoSteering(e)
	requirePeak(t, e, "amd", 1)
	requirePeak(t, e, "slow", 1)
}

func TestKillDuringAHold(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	boot := setUpHold(e)
	c := e.Run()
	awaitHold(e)
	c.Restart()
	e.AwaitReady("first", 1)
	boot()
	requireCleanEnd(t, e)
}

func TestTerminationEndsAHold(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	boot := setUpHold(e)
	c := e.Run()
	awaitHold(e)
	c.Stop()
	requireQuietLog(t, c)
	boot()
	requireCleanEnd(t, e)
}

func TestChangeOfLeaderDuringAScaleUp(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	boot := setUpHold(e)
	first := e.Run("--leader-elect=true")
	first.AwaitLog("leading")
	second := e.Run("--leader-elect=true")
	second.Get("/readyz")
	awaitHold(e)
	awaitMetric(e, second, "archscaler_leader 0")
	first.Kill()
	second.AwaitLog("leading")
	boot()
	requireCleanEnd(t, e)
	if strings.Contains(second.Log(), "resized a pool") {
		t.Error("the second leader bought again")
	}
}

func TestAPIServerGoneDuringAHold(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	boot := setUpHold(e)
	proxy := e.Proxy()
	c := e.RunAs(proxy.Route(e.Config), "run", "--leader-elect=true")
	awaitHold(e)
	proxy.SetReachable(false)
	boot()
	e.Consistently("archscaler runs", 30*time.Second, func() bool {
		exited, _ := c.Exited()
		return !exited
	})
	c.Get("/healthz")
	proxy.SetReachable(true)
	start := time.Now()
	requireCleanEnd(t, e)
	t.Logf("all pods ran %.1f s after the API server was back", time.Since(start).Seconds())
}

func TestUndoesWhatAKilledControllerLeftOnNodes(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(harness.Pool{Name: "amd", Type: "m6i.xlarge", Replicas: 3, Min: 3})
	now := time.Now().Unix()
	left := []plan.Marks{{HeldSince: now}, {CandidateSince: now, Reason: plan.Empty}, {DrainingSince: now, Reason: plan.Underused}}
	for i, node := range e.AwaitNodes("amd", 3) {
		e.Edit(&node, func() { node = *left[i].On(&node) })
	}
	e.Run()
	e.Await("clean nodes", func() bool {
		return !slices.ContainsFunc(e.Nodes(""), func(node corev1.Node) bool {
			return node.Spec.Unschedulable || plan.MarksOf(&node) != plan.Marks{}
		})
	})
	e.AwaitNodes("amd", 3)
}
