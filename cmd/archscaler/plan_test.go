package main

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
)

var updatePlans = flag.Bool("update-plans", false, "rewrite the expected plans in testdata")

func runPlan(t *testing.T, stdin string, args ...string) (string, error) {
	t.Helper()
	return runCommand(t, stdin, append([]string{"plan"}, args...))
}

func mustPlan(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := runPlan(t, stdin, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

const oddPods = `
{apiVersion: v1, kind: Pod, metadata: {name: huge, namespace: apps}, spec: {nodeSelector: {kubernetes.io/arch: arm64}, containers: [{name: main, resources: {requests: {cpu: 96}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: gated, namespace: apps}, spec: {schedulingGates: [{name: quota}], containers: [{name: main}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: passed-over}}
`

func TestPlanOutput(t *testing.T) {
	for _, format := range []string{"text", "json"} {
		got := mustPlan(t, oddPods, "-f", "../../examples/one-arm-pod", "-f", "-", "-o", format)
		path := filepath.Join("testdata", "plan."+format)
		if *updatePlans {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s (-want +got): %v\n%s", path, err, diff)
		}
	}
}

func TestPlanWithNoManagedPool(t *testing.T) {
	if out := mustPlan(t, oddPods, "-f", "-"); !strings.Contains(out, "archscaler.io/max-size") {
		t.Errorf("it does not say how to mark a pool:\n%s", out)
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(mustPlan(t, "{apiVersion: v1, kind: Namespace, metadata: {name: apps}}", "-f", "-", "-o", "json")), &fields); err != nil {
		t.Fatal(err)
	}
	for _, list := range []string{"scaleUp", "scaleDown", "evictions", "unschedulable", "deferred"} {
		if string(fields[list]) != "[]" {
			t.Errorf("%s is %q, want an empty list", list, fields[list])
		}
	}
}

func TestPlanNamesBadInput(t *testing.T) {
	badConfig := filepath.Join(t.TempDir(), "bad.yaml")
	if err := os.WriteFile(badConfig, []byte("expandr: {}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ stdin, args, want string }{
		{"", "-f absent.yaml", "absent.yaml"},
		{"kind: [", "-f -", "standard input"},
		{strings.Replace(oddPods, "96", "many", 1), "-f -", "huge"},
		{strings.Replace(oddPods, "huge", `"a\e[2J"`, 1), "-f -", `a\x1b[2J`},
		{oddPods, "-f - -o xml", `"xml"`},
		{oddPods, "-f - --now noon", `"noon"`},
		{oddPods, "-f - --config " + badConfig, "expandr"},
		{"", "--kubeconfig absent.kubeconfig", "absent.kubeconfig"},
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: archscaler}, data: {config.yaml: 'expandr: {}'}}", "-f -", "ConfigMap archscaler"},
	} {
		if out, err := runPlan(t, tc.stdin, strings.Fields(tc.args)...); err == nil || !strings.Contains(err.Error(), tc.want) || out != "" {
			t.Errorf("plan %s: printed %q and failed with %v, want an error with %s", tc.args, out, err, tc.want)
		}
	}
}

func TestPlanShowsControlCharactersAsText(t *testing.T) {
	pods := strings.NewReplacer("nodeSelector:", `schedulerName: "a\e[2J\tb\u202e\nc\x9b 100%s", nodeSelector:`).Replace(oddPods)
	out := mustPlan(t, pods, "-f", "../../examples/one-arm-pod", "-f", "-")
	if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) ||
		!strings.Contains(out, `a\x1b[2J\tb\u202e\nc`) || !strings.Contains(out, "100%s") {
		t.Errorf("%q", out)
	}
}

func TestPlanSaysWhatItLacks(t *testing.T) {
	wantMatches(t, mustPlan(t, oddPods, "-f", "-"), `the input has no usable MachineSet`)
	wantMatches(t, mustPlan(t, setYAML("loose", "m6i.2xlarge", "", ""), "-f", "-"), `pass --all-pools`)
	spot := strings.Replace(setYAML("spot", "m6i.2xlarge", managed, "spotMarketOptions: {}"), "replicas: 0", "replicas: 1", 1)
	wantMatches(t, mustPlan(t, spot, "-f", "-"), `prices are estimates`)
}
