package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func awaitStatus(t *testing.T, e *harness.Env, text string) {
	t.Helper()
	key := client.ObjectKey{Namespace: testcluster.PoolNamespace, Name: "archscaler-status"}
	e.Await(fmt.Sprintf("%q in the status", text), func() bool {
		var status corev1.ConfigMap
		e.Must(client.IgnoreNotFound(e.Client.Get(t.Context(), key, &status)))
		unfolded := strings.Join(strings.Fields(status.Data["status"]), " ")
		return strings.Contains(unfolded, text)
	})
}

func TestRunsEveryPodOfServices(t *testing.T) {
	e := harness.New(t)
	e.ApplyExample("services")
	e.AwaitUnschedulable("", 602)
	start := time.Now()
	c := e.Run()
	// Each stage gets its own patience, as a busy machine is slow with so many pods.
	for _, bound := range []int{1, 550, 602} {
		e.Await(fmt.Sprint(bound, " bound pods"), func() bool {
			return len(slices.DeleteFunc(e.Pods(""), func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" })) >= bound
		})
		t.Logf("%d pods were bound after %.1f s", bound, time.Since(start).Seconds())
	}
	e.AwaitReady("", 602)
	t.Logf("all pods ran after %.1f s, on %d nodes", time.Since(start).Seconds(), len(e.Nodes("")))
	awaitNoSteering(e)
	requireQuietLog(t, c)
}

func TestDryRunAndPlanWriteNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(amdPool, armPool)
	e.Create(harness.Deployment("curl", 1, harness.Arch("arm64")))
	e.AwaitUnschedulable("curl", 1)
	proxy := e.Proxy()
	c := e.RunAs(proxy.Route(e.Config), "run", "--dry-run", "--leader-elect=true")
	c.AwaitLog("would resize a pool")

	growth := func(release string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), e.Program(), append([]string{"plan", "-o", "json", "--kubeconfig", e.Kubeconfig(proxy.Route(e.Config))}, args...)...)
		cmd.Stdin = strings.NewReader(release)
		out, err := cmd.Output()
		e.Must(err)
		var p struct {
			ScaleUp []struct {
				Pool string
				To   int
			}
		}
		e.Must(json.Unmarshal(out, &p))
		return fmt.Sprint(p.ScaleUp)
	}
	if got, want := growth(""), "[{arm 1}]"; got != want {
		t.Errorf("the live plan is %s, want %s", got, want)
	}
	release := harness.Deployment("web", 2, harness.Arch("amd64"), wholeNode)
	release.APIVersion, release.Kind = "apps/v1", "Deployment"
	text, err := json.Marshal(release)
	e.Must(err)
	if got, want := growth(string(text), "-f", "-"), "[{amd 2} {arm 1}]"; got != want {
		t.Errorf("the plan with a release laid over it is %s, want %s", got, want)
	}

	c.Stop()
	if writes := proxy.Requests(`^(POST|PUT|PATCH|DELETE) `); len(writes) > 0 {
		t.Errorf("writes: %v", writes)
	}
	if n := strings.Count(c.Log(), "would resize a pool"); n != 1 {
		t.Errorf("the purchase was logged %d times", n)
	}
}

func TestReadsNothingPerPool(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPools(armPool)
	for i := range 299 {
		e.AddPools(harness.Pool{Name: fmt.Sprint("amd-", i), Type: "m6i.xlarge"})
	}
	proxy := e.Proxy()
	e.RunAs(proxy.Route(e.Config), "run").AwaitLog("leading")
	before := len(proxy.Requests("^GET "))
	e.Create(harness.Deployment("curl", 1, harness.Arch("arm64")))
	e.AwaitReady("curl", 1)
	if reads := proxy.Requests("^GET "); len(reads) >= 100 || len(reads)-before > 10 {
		t.Errorf("%d reads to start, and then: %v", before, reads[before:])
	}
}

func TestLeavesAloneThePoolsOfOthers(t *testing.T) {
	t.Parallel()
	harness.Use(t, harness.MachineAPI)
	e := harness.New(t)
	e.Must(e.SetFeatureSet(t.Context(), testcluster.TechPreview))
	e.Cloud.Configure(".*", func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot = 0, 0 })
	ours := func(name, instanceType string) harness.Pool {
		return harness.Pool{Name: name, Type: instanceType, Unmanaged: true, Annotations: map[string]string{"archscaler.io/max-size": "5"}}
	}
	paused, migrated := ours("paused", "c6a.xlarge"), ours("migrated", "c6a.xlarge").MachineSet()
	paused.Annotations["archscaler.io/paused"] = "true"
	migrated.Spec.AuthoritativeAPI = machinev1.MachineAuthorityClusterAPI
	e.Create(migrated)
	e.AddPools(paused, harness.Pool{Name: "stock", Type: "m6a.xlarge"}, ours("trial", "m6i.xlarge"))
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: testcluster.PoolNamespace, Name: "cluster-autoscaler"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("stock"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(600))},
	}
	e.Create(lease)
	e.Run()

	e.Create(harness.Deployment("web", 1, wholeNode))
	if pool := e.PoolOf(e.AwaitReady("web", 1)[0].Spec.NodeName); pool != "trial" {
		t.Errorf("the pod runs in %s, want trial", pool)
	}
	for _, reason := range []string{"left to the stock autoscaler", "paused by its annotation", "Cluster API has authority"} {
		awaitStatus(t, e, reason)
	}

	e.Edit(lease, func() { lease.Spec.LeaseDurationSeconds = new(int32(1)) })
	e.Create(harness.Deployment("more", 1, wholeNode))
	e.AwaitReplicas("stock", 1)
	if slices.ContainsFunc([]string{"paused", "migrated"}, func(pool string) bool { return e.Seen.PeakReplicas(pool) > 0 }) {
		t.Error("a pool that is not ours to resize has grown")
	}
}
