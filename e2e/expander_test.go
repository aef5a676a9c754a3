package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/expanderclient"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestTheExpanderFollowsPoolsAndConfig(t *testing.T) {
	e := harness.New(t)
	objects, err := testcluster.RenderChart(t.Context(), "expander.enabled=true", "aws.secretName=ours")
	e.Must(err)
	for _, object := range objects {
		e.Must(e.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")))
	}
	e.AddPools(harness.Pool{Name: "arm", Type: "m7g.xlarge"}, harness.Pool{Name: "amd", Type: "m6i.xlarge"})
	e.SetConfig("expandr: {}")
	dir := t.TempDir()
	expanderclient.WriteCertificate(t, dir)
	addresses, err := testcluster.FreeAddresses(1)
	e.Must(err)
	command := testcluster.Command(e.Program(), "expander", "--kubeconfig", e.Kubeconfig(e.ChartAccount("expander.enabled=true")), "--cert-dir", dir, "--address", addresses[0])
	process, err := testcluster.StartProcess(command, filepath.Join(dir, "log"))
	e.Must(err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Log(process.Tail(50))
		}
	})

	const prefix = "MachineSet/" + testcluster.PoolNamespace + "/"
	pods := []*corev1.Pod{harness.Pod("web", harness.Arch("amd64", "arm64"))}
	await := func(want ...string) {
		t.Helper()
		for _, format := range []expanderclient.Format{expanderclient.Messages, expanderclient.Bytes} {
			request := format.Encode(t, expanderclient.Option{Group: prefix + "amd", Nodes: 1, Pods: pods}, expanderclient.Option{Group: prefix + "arm", Nodes: 1, Pods: pods})
			e.Await("the expander to choose "+strings.Join(want, " and "), func() bool {
				got, _ := expanderclient.Call(t.Context(), addresses[0], dir, request)
				return slices.EqualFunc(got, want, func(group, pool string) bool { return group == prefix+pool })
			})
		}
	}
	await("amd", "arm")
	e.SetConfig("")
	await("arm")
	e.SetConfig("pricing: {prices: {m7g.xlarge: 0.3}}")
	await("amd")

	e.SetConfig("pricing: {prises: {}}")
	e.Await("the bad config to be logged", func() bool { return strings.Contains(process.Log(), "pricing.prises") })
	await("amd")
	set := e.MachineSet("amd")
	e.Edit(set, func() { set.Annotations["archscaler.io/hourly-price"] = "0.4" })
	await("arm")

	process.Terminate()
	e.Await("the expander to exit", func() (exited bool) {
		exited, err = process.Exited()
		return exited
	})
	e.Must(err)
}
