package harness

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
)

var built struct {
	once    sync.Once
	program string
	err     error
}

// Program returns the path of archscaler, built once for all tests.
func (e *Env) Program() string {
	e.t.Helper()
	built.once.Do(func() {
		built.program, built.err = testcluster.BuildArchscaler(e.t.Context())
	})
	e.Must(built.err)
	return built.program
}

// SetConfig creates or replaces archscaler's ConfigMap.
func (e *Env) SetConfig(yaml string) {
	e.t.Helper()
	configMap := corev1ac.ConfigMap("archscaler", testcluster.PoolNamespace).WithData(map[string]string{"config.yaml": yaml})
	e.Must(e.Client.Apply(e.t.Context(), configMap, client.FieldOwner("testcluster"), client.ForceOwnership))
}

// Kubeconfig saves a config and returns the file's path.
func (e *Env) Kubeconfig(config *rest.Config) string {
	e.t.Helper()
	path, err := e.WriteKubeconfig(config)
	e.Must(err)
	return path
}

// Controller is an archscaler process. Its log spans restarts and is shown if the test fails.
type Controller struct {
	*testcluster.Process
	// MetricsAddress is the host and port given as --metrics-address.
	MetricsAddress string

	env  *Env
	args []string
	log  string
}

// Run starts `archscaler run` as the chart's ServiceAccount, and fails the test
// if it is denied anything. Leader election is off unless flags turn it on.
func (e *Env) Run(flags ...string) *Controller {
	e.t.Helper()
	return e.RunAs(e.Config, "run", flags...)
}

// RunAs is Run for any long-running command, with other credentials or through a proxy.
// The administrator's credentials stand for those that the chart gives the command.
func (e *Env) RunAs(config *rest.Config, command string, flags ...string) *Controller {
	e.t.Helper()
	if (command == "run" || command == "operator") && config.BearerToken == e.Config.BearerToken && config.Impersonate.UserName == "" {
		config = rest.CopyConfig(config)
		config.BearerToken = e.ChartAccount(append(chartValues(command, flags), e.poolValues()...)...).BearerToken
	}
	addresses, err := testcluster.FreeAddresses(1)
	e.Must(err)
	common := []string{command, "--kubeconfig", e.Kubeconfig(config), "--metrics-address", addresses[0], "--leader-elect=false"}
	c := &Controller{
		MetricsAddress: addresses[0],
		env:            e,
		args:           slices.Concat(common, e.PoolFlags(), flags),
		log:            filepath.Join(e.t.TempDir(), "archscaler.log"),
	}
	c.Restart()
	e.t.Cleanup(func() {
		c.Kill()
		if denied := denial.FindString(c.Log()); e.isChartAccount(config) && denied != "" {
			e.t.Errorf("the chart's RBAC lacks a right: %s", denied)
		}
		if e.t.Failed() {
			e.t.Logf("log of archscaler %s:\n%s", command, c.Tail(200))
		}
	})
	return c
}

// Restart starts the controller again, after killing it if it still runs.
func (c *Controller) Restart() {
	c.env.t.Helper()
	if c.Process != nil {
		c.Kill()
	}
	process, err := testcluster.StartProcess(testcluster.Command(c.env.Program(), c.args...), c.log)
	c.env.Must(err)
	c.Process = process
}

// Stop sends SIGTERM and requires a clean exit.
func (c *Controller) Stop() {
	c.env.t.Helper()
	c.Terminate()
	var exit error
	c.env.Await("archscaler to exit", func() (exited bool) {
		exited, exit = c.Exited()
		return exited
	})
	if exit != nil {
		c.env.t.Fatalf("archscaler after SIGTERM: %v", exit)
	}
}

// AwaitLog waits until the log contains text.
func (c *Controller) AwaitLog(text string) {
	c.env.t.Helper()
	c.env.Await(fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(c.Log(), text) })
}

// Get waits until a path on the metrics address answers with 200, and returns the body.
func (c *Controller) Get(path string) string {
	c.env.t.Helper()
	var body []byte
	c.env.Await(path+" to answer", func() bool {
		response, err := (&http.Client{Timeout: Patience}).Get("http://" + c.MetricsAddress + path)
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	})
	return string(body)
}
