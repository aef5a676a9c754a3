package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testdump"
)

// tryCommand runs archscaler with its input on stdin.
func tryCommand(t *testing.T, input string, args ...string) (string, error) {
	return runCommand(t, input, append(args, "-f", "-"))
}

func runCommand(t *testing.T, input string, args []string) (string, error) {
	var stdout, stderr strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{args[0], "--now", "2026-01-01T12:00:00Z"}, args[1:]...))
	root.SetIn(strings.NewReader(input))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	err := root.ExecuteContext(t.Context())
	return stdout.String(), err
}

func outputOf(t *testing.T, input string, args ...string) string {
	t.Helper()
	out, err := tryCommand(t, input, args...)
	if err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return out
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// planned is the part of a plan's JSON that the tests read.
type planned struct {
	HourlyCost    plan.Cost
	Unschedulable []struct{ Pod string }
	ScaleUp       []struct {
		Pool     string
		From, To int
	}
	ScaleDown []struct{ Node, Reason string }
	Nodes     []plan.NodeStatus
	Warnings  []string
	Input     plan.Input
}

func planOf(t *testing.T, input string, args ...string) planned {
	t.Helper()
	return decoded[planned](t, outputOf(t, input, append([]string{"plan", "-o", "json"}, args...)...))
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func dumpOf(t *testing.T, nodes int) string {
	t.Helper()
	var dump strings.Builder
	if err := testdump.Write(&dump, nodes); err != nil {
		t.Fatal(err)
	}
	return dump.String()
}

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

const managed = `archscaler.io/max-size: "50"`

// setYAML is a MachineSet. Its annotations and the rest of its provider spec are in flow style.
func setYAML(name, instanceType, annotations, provider string) string {
	return `---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: "` + name + `", annotations: {` + annotations + `}}
spec:
  replicas: 0
  selector: {matchLabels: {machine.openshift.io/cluster-api-machineset: "` + name + `"}}
  template:
    metadata: {labels: {machine.openshift.io/cluster-api-machineset: "` + name + `"}}
    spec:
      providerSpec: {value: {instanceType: ` + instanceType + `, ` + provider + `}}
`
}

const anyArch = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]}]}}}`

func deploymentYAML(name, replicas, cpu, podSpec string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "` + name + `", namespace: apps}
spec:
  replicas: ` + replicas + `
  selector: {matchLabels: {app: "` + name + `"}}
  template:
    metadata: {labels: {app: "` + name + `"}}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: "` + cpu + `", memory: 1Gi}}}]
      ` + podSpec + "\n"
}

func TestPlanSaysWhatItRead(t *testing.T) {
	web := deploymentYAML("web", "3", "500m", "")
	input := setYAML("amd", "m6i.xlarge", managed, "") + web + web + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}}"
	wantMatches(t, outputOf(t, input, "plan"),
		`^Read 1 Deployment, 1 MachineSet\.\nPassed over 1 Service, 1 duplicate\.\nPending: 3 pods, requesting 1\.5 CPU and 3072 MiB\.\n`)
	want := plan.Input{
		Read: map[string]int{"Deployment": 1, "MachineSet": 1}, PassedOver: map[string]int{"Service": 1},
		Duplicates: 1, PodsAdded: 3, Pending: plan.Backlog{Pods: 3, MilliCPU: 1500, Memory: 3 << 30},
	}
	if diff := cmp.Diff(want, planOf(t, input).Input); diff != "" {
		t.Errorf("input (-want +got):\n%s", diff)
	}
}

func TestCompareGivesThePlanOfEachConfig(t *testing.T) {
	input := setYAML("amd", "m6i.xlarge", managed, "") + setYAML("arm", "m7g.xlarge", managed, "") + deploymentYAML("web", "6", "1", "")
	// Image rules are applied before planning, so they show that all is done anew.
	other := saved(t, "other.yaml", "arch: {images: {rules: [{image: '.*app.*', architectures: [amd64, arm64]}]}}")
	both := decoded[struct{ Current, Compared planned }](t, outputOf(t, input, "plan", "--compare", other, "-o", "json"))
	if diff := cmp.Diff([]planned{planOf(t, input), planOf(t, input, "--config", other)}, []planned{both.Current, both.Compared}); diff != "" {
		t.Errorf("plans (-alone +compared):\n%s", diff)
	}
	wantMatches(t, outputOf(t, input, "plan", "--compare", other), `amd +2 +0 +-2\n`, `arm +0 +2 +\+2\n`, `Cost, USD/h +0\.384 +0\.326 +-0\.058`)

	_, err := tryCommand(t, input, "plan", "--compare", saved(t, "bad.yaml", "expandr: {}"))
	if err == nil || !strings.Contains(err.Error(), "bad.yaml: expandr") {
		t.Errorf("a bad config gave %v", err)
	}
}
