package e2e

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestLookingAtALiveCluster(t *testing.T) {
	e := harness.New(t)
	program, kubeconfig := e.Program(), e.Kubeconfig(e.Config)
	archscaler := func(t *testing.T, args ...string) string {
		t.Helper()
		var log strings.Builder
		cmd := testcluster.Command(program, args...)
		cmd.Stderr = &log
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, &log)
		}
		return string(out)
	}
	withPassword := func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
	}
	e.SetConfig("expander: {weights: {price: 1, utilization: 0.2}}")
	e.AddPools(harness.Pool{Name: "amd", Type: "m6i.xlarge", Replicas: 2}, harness.Pool{Name: "big", Type: "m6i.4xlarge"})
	e.AwaitNodes("amd", 2)
	e.Create(harness.Deployment("web", 1, withPassword), harness.Deployment("batch", 3, harness.Requests("6", "4Gi"), harness.Arch("amd64", "arm64")))
	e.AwaitReady("web", 1)
	e.AwaitUnschedulable("batch", 3)

	t.Run("a snapshot gives the live plan", func(t *testing.T) {
		if text := archscaler(t, "snapshot", "-", "--kubeconfig", kubeconfig); strings.Contains(text, "hunter2") || !strings.Contains(text, `"web"`) {
			t.Errorf("the snapshot has the password, or lacks its workload:\n%s", text)
		}
		file := filepath.Join(t.TempDir(), "cluster.json.gz")
		archscaler(t, "snapshot", file, "--kubeconfig", kubeconfig)
		now := "--now=" + time.Now().Format(time.RFC3339)
		live := archscaler(t, "plan", "-o", "json", now, "--kubeconfig", kubeconfig)
		if diff := cmp.Diff(live, archscaler(t, "plan", "-o", "json", now, "-f", file)); diff != "" {
			t.Errorf("plan (-live +snapshot):\n%s", diff)
		}
		if !strings.Contains(live, `"reason": "Empty"`) || !strings.Contains(live, `"to": `) {
			t.Errorf("the plan does not both buy and remove:\n%s", live)
		}
	})

	t.Run("the controller serves its plan on loopback", func(t *testing.T) {
		addresses, err := testcluster.FreeAddresses(1)
		e.Must(err)
		_, port, _ := net.SplitHostPort(addresses[0])
		controller := e.Run("--dry-run", "--report-address", ":"+port)
		get := func(address, host string) (status int, body string) {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+":"+port, nil)
			request.Host = host
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return 0, ""
			}
			defer func() { _ = response.Body.Close() }()
			text, _ := io.ReadAll(response.Body)
			return response.StatusCode, string(text)
		}
		e.Await("the page to show the purchase", func() bool {
			_, page := get("127.0.0.1", "localhost:"+port)
			return strings.Contains(page, "Bought for") && strings.Contains(page, e.Nodes("amd")[0].Name)
		})
		if status, _ := get("127.0.0.1", "rebound.example"); status != http.StatusForbidden {
			t.Errorf("under a foreign name, the status is %d", status)
		}
		if !strings.Contains(controller.Log(), "127.0.0.1:"+port) {
			t.Errorf("the page is not bound to loopback:\n%s", controller.Log())
		}
		controller.Stop()
	})

	t.Run("the API server takes the advice", func(t *testing.T) {
		e.ApplyYAML(archscaler(t, "advise", "--kubeconfig", kubeconfig))
		if out := archscaler(t, "plan", "--kubeconfig", kubeconfig); !strings.Contains(out, "arm64") {
			t.Errorf("the plan buys no arm64:\n%s", out)
		}
	})
}
