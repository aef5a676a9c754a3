package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/awsstandin"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

// dearGraviton turns the rate card's order round.
func dearGraviton() awsstandin.Account {
	return awsstandin.Account{
		Products: []awsstandin.Product{
			{Region: "us-east-1", Type: "m7g.xlarge", Price: "0.5"},
			{Region: "us-east-1", Type: "m6i.xlarge", Price: "0.2"},
			{Region: "us-east-1", Type: "m6i.xlarge", Price: "0.4", Attributes: map[string]string{"operatingSystem": "Windows"}},
			{Region: "us-east-1", Type: "r8g.large", Price: "0.1"},
		},
		Types: []awsstandin.InstanceType{
			{Name: "m7g.xlarge", VCPUs: 4, MemoryMiB: 16384, Architectures: []string{"arm64"}},
			{Name: "m6i.xlarge", VCPUs: 4, MemoryMiB: 16384, Architectures: []string{"x86_64"}},
		},
	}
}

func TestPricesFromAWSAndFromAFile(t *testing.T) {
	e := harness.New(t)
	program := e.Program()
	aws := awsstandin.Start(t, dearGraviton())
	e.AddPools(harness.Pool{Name: "arm", Type: "m7g.xlarge"}, harness.Pool{Name: "amd", Type: "m6i.xlarge"})
	windows := harness.Pool{Name: "win", Type: "m6i.xlarge", Unmanaged: true}.MachineSet()
	windows.Spec.Template.Labels["machine.openshift.io/os-id"] = "Windows"
	e.Create(windows)
	command := func(want string, args ...string) {
		t.Helper()
		out, err := testcluster.Command(program, append(args, "--kubeconfig", e.Kubeconfig(e.Config))...).CombinedOutput()
		if !regexp.MustCompile(want).Match(out) || (err != nil) != strings.HasPrefix(want, "archscaler:") {
			t.Errorf("%v: error %v, and no %s in:\n%s", args, err, want, out)
		}
	}
	awaitStatus := func(text string) {
		t.Helper()
		e.Await(text+" in the status", func() bool {
			var status corev1.ConfigMap
			err := e.Client.Get(t.Context(), client.ObjectKey{Namespace: testcluster.PoolNamespace, Name: "archscaler-status"}, &status)
			return err == nil && strings.Contains(status.Data["status"], text)
		})
	}
	file := filepath.Join(t.TempDir(), "prices.json")

	controller := e.Run()
	awaitStatus("origin: rate card")
	command(`arm .* 0\.1632 .* rate card`, "prices")
	command(`archscaler: .* no price was fetched`, "prices", "--write", file)
	if calls := aws.Calls(); len(calls) > 0 {
		t.Fatalf("AWS was called unasked: %v", calls)
	}
	command(`(?s)arm .* 0\.5000 .* aws.*win .* windows +0\.4000`, "prices", "--aws", "--all-types", "--write", file)
	command(`"origin": "price file"`, "plan", "--prices", file, "-o", "json")

	e.SetConfig("pricing: {aws: {enabled: true}, discounts: [{onDemand: 0.5}]}")
	awaitStatus("fetched:")
	if metrics := controller.Get("/metrics"); !strings.Contains(metrics, `archscaler_price_age_seconds{origin="aws",pool="arm"}`) {
		t.Errorf("no age in the metrics:\n%s", metrics)
	}
	command(`arm .* 0\.2500 .* aws, less 50%`, "prices")

	aws.Set(awsstandin.Account{Intercept: func(awsstandin.Call) (string, int) { return "AccessDeniedException", http.StatusForbidden }})
	e.SetConfig("pricing: {aws: {enabled: true, refreshInterval: 2h}}")
	awaitStatus("AccessDeniedException")
	command(`archscaler: .* is not written(?s).*AccessDeniedException`, "prices", "--write", file)
	e.Create(harness.Deployment("web", 1, harness.Arch("amd64", "arm64")))
	if pool := e.PoolOf(e.AwaitReady("web", 1)[0].Spec.NodeName); pool != "amd" {
		t.Errorf("the pod runs on %s, which the last good prices make the dearer pool", pool)
	}

	text, err := os.ReadFile(file)
	if err != nil || !strings.Contains(string(text), "r8g.large") {
		t.Fatalf("error %v, or a type with no pool is missing from:\n%s", err, text)
	}
	e.SetConfig("")
	e.Create(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: testcluster.PoolNamespace, Name: "archscaler-prices"},
		Data:       map[string]string{"prices.json": string(text)},
	})
	awaitStatus("origin: price file")
	command(`arm .* 0\.5000 .* price file`, "prices")
}
