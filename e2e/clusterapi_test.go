package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/clusterapi"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

// TestOnClusterAPI runs a few tests of each kind. `make test-cluster-api` runs them all.
func TestOnClusterAPI(t *testing.T) {
	harness.Use(t, harness.ClusterAPI)
	t.Run("steering", TestSteersPodsToTheNodesBoughtForThem)
	t.Run("failing", TestFallsBackWhenOutOfStock)
	t.Run("shrinking", TestRemovesExactlyTheDrainedMachine)
}

func TestOnAManagementCluster(t *testing.T) {
	harness.Use(t, harness.Management)
	t.Run("growing", TestBuysTheArchitectureThatAPodNeeds)
	t.Run("consolidating", TestMovesToArm64)
}

func TestPoolEventsGoToTheManagementCluster(t *testing.T) {
	harness.Use(t, harness.Management)
	e := harness.New(t)
	e.AddPools(armPool)
	e.Create(harness.Deployment("web", 1, eitherArch))
	e.Run()
	if event := e.Pools.AwaitEvent("ScaledUpGroup"); event.InvolvedObject.UID != e.PoolObject("arm").GetUID() {
		t.Errorf("the event is on %v", event.InvolvedObject)
	}
	var strays corev1.EventList
	e.Must(e.Pools.Client.List(t.Context(), &strays, client.MatchingFields{"involvedObject.kind": "Pod"}))
	if e.AwaitEvent("TriggeredScaleUp"); len(strays.Items) > 0 || e.Replicas("stranger") > 0 {
		t.Errorf("the management cluster has the pod events %v, and %d replicas of another cluster's pool", strays.Items, e.Replicas("stranger"))
	}
}

func TestAMirroredSetIsWrittenThroughTheAPIThatHasAuthority(t *testing.T) {
	t.Parallel()
	harness.Use(t, harness.MachineAPI)
	e := harness.New(t)
	e.Must(e.SetFeatureSet(t.Context(), testcluster.TechPreview))
	migrated := armPool.MachineSet()
	migrated.Spec.AuthoritativeAPI = machinev1.MachineAuthorityClusterAPI
	e.Create(migrated, amdPool.MachineSet())
	e.AddClusterAPI()
	e.Form.Kind = clusterapi.Set
	e.AddPools(harness.Pool{Name: armPool.Name, Type: armPool.Type, Unmanaged: true}, amdPool)

	// Without the rights to Cluster API, the Machine API's pools still work.
	c := e.RunAs(e.ChartAccount(), "run")
	awaitStatus(t, e, "Cluster API has authority")
	c.Stop()

	e.Create(harness.Deployment("on-arm", 1, harness.Arch("arm64")), harness.Deployment("on-amd", 1, harness.Arch("amd64")))
	c = e.Run()
	e.AwaitReady("", 2)
	got := fmt.Sprint(*e.MachineSet("arm").Spec.Replicas, e.Replicas("arm"), *e.MachineSet("amd").Spec.Replicas, e.Replicas("amd"))
	if want := "0 1 1 0"; got != want {
		t.Errorf("arm, its mirror, amd and its mirror have the sizes %s, want %s", got, want)
	}
	awaitMetric(e, c, `archscaler_hourly_cost_usd{arch="arm64",pool="arm"} 0.1632`)
}

func TestServicesCostTheSameAsMachineDeployments(t *testing.T) {
	program, err := testcluster.BuildArchscaler(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	cost := func(path, input string) string {
		cmd := testcluster.Command(program, "plan", "-o", "json", "-f", path)
		cmd.Stdin = strings.NewReader(input)
		var p struct {
			HourlyCost    struct{ After float64 }
			Unschedulable []struct{ Pod string }
			Warnings      []string
		}
		if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &p) != nil || p.HourlyCost.After == 0 {
			t.Fatalf("plan: %v\n%s", err, out)
		}
		return fmt.Sprintf("%.4f USD/h, %d pods left, %d warnings", p.HourlyCost.After, len(p.Unschedulable), len(p.Warnings))
	}
	want := cost("../examples/services", "")
	for _, version := range []string{"v1beta2", "v1beta1"} {
		pools, others := harness.Converted(t, "services", clusterapi.Form{Kind: clusterapi.Deployment, Version: version, Namespace: "clusters", Cluster: "demo"})
		if text := harness.Manifests(pools...); strings.Contains(text, "capacity") {
			t.Fatalf("the pools have hints: %s", text)
		}
		got := cost("-", harness.Manifests(append(pools, others...)...))
		if t.Log(version, got); got != want {
			t.Errorf("%s: %s; with MachineSets: %s", version, got, want)
		}
	}
}

func TestTheChartLeadsToAManagementCluster(t *testing.T) {
	for _, mode := range []string{"expander.enabled=false", "expander.enabled=true"} {
		objects, err := testcluster.RenderChart(t.Context(), mode, "clusterAPI.enabled=true", "clusterAPI.namespace=clusters", "clusterAPI.clusterName=prod", "clusterAPI.managementSecret=access")
		if err != nil {
			t.Fatal(err)
		}
		text := harness.Manifests(objects...)
		for _, want := range []string{
			`"--cluster-api-namespace=clusters","--cluster-name=prod","--management-kubeconfig=/etc/archscaler/management/kubeconfig"`,
			`{"mountPath":"/etc/archscaler/management","name":"management"`, `{"name":"management","secret":{"secretName":"access"}}`,
		} {
			if !strings.Contains(text, want) {
				t.Errorf("with %s, the chart lacks %s", mode, want)
			}
		}
		if strings.Contains(text, `"namespace":"clusters"`) {
			t.Errorf("with %s, the chart has objects in a namespace of another cluster", mode)
		}
	}
}
