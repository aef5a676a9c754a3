// Package deploy tests the chart and the manifests that are rendered from it.
package deploy

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/internal/testcluster"
)

const (
	image      = "image=registry.example/archscaler"
	monitoring = "monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.team=a"
)

var update = flag.Bool("update", false, "rewrite deploy/manifests")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	out, err := testcluster.Helm(t.Context(), args...)
	check(t, err)
	return string(out)
}

func render(t *testing.T, values ...string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := testcluster.RenderChart(t.Context(), values...)
	check(t, err)
	return objects
}

func find(t *testing.T, objects []*unstructured.Unstructured, kind, name string) map[string]any {
	t.Helper()
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	if i < 0 {
		t.Fatalf("the chart has no %s %s", kind, name)
	}
	return objects[i].Object
}

func TestLint(t *testing.T) {
	for _, values := range []string{monitoring, "dryRun=true", "expander.enabled=true", "webhook.enabled=true,inspection.enabled=true",
		"operator.enabled=true,operator.crds=true"} {
		helm(t, "lint", "--strict", testcluster.Chart, "--set", image, "--set", values)
	}
}

func TestManifestsAreCurrent(t *testing.T) {
	for file, values := range map[string]string{"archscaler.yaml": "dryRun=false", "dry-run.yaml": "dryRun=true", "operator.yaml": "operator.enabled=true"} {
		rendered := helm(t, "template", "archscaler", testcluster.Chart, "--no-hooks", "--set", image, "--set", values)
		want := "# Rendered from the chart by `make manifests`. Do not edit.\n" + regexp.MustCompile(`(?m)^(# Source: .*)?\n`).ReplaceAllString(rendered, "")
		path := filepath.Join("manifests", file)
		if *update {
			check(t, os.WriteFile(path, []byte(want), 0o644))
		}
		got, err := os.ReadFile(path)
		check(t, err)
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s is stale: run `make manifests` (-want +got):\n%s", path, diff)
		}
	}
}

func TestDryRunMayOnlyRead(t *testing.T) {
	objects, err := testcluster.Decode([]byte(helm(t, "template", "archscaler", testcluster.Chart, "--set", image, "--set", "dryRun=true")))
	check(t, err)
	var verbs []string
	for _, object := range objects {
		var role rbacv1.Role
		check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
		for _, rule := range role.Rules {
			verbs = append(verbs, rule.Verbs...)
		}
	}
	slices.Sort(verbs)
	if verbs = slices.Compact(verbs); !slices.Equal(verbs, []string{"list", "watch"}) {
		t.Errorf("a dry run may %q", verbs)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"image=":                              "make image",
		"dryrun=true":                         "dryrun",
		"dryRun=yes":                          "dryRun",
		"operator.enabled=true,dryRun=true":   "without dryRun",
		"operator.enabled=true,config.a=1":    "unset config",
		"expander.enabled=true," + monitoring: "unset monitoring.alerts",
	} {
		_, err := testcluster.RenderChart(t.Context(), values)
		if err == nil {
			t.Errorf("%s is accepted", values)
		} else if _, said, _ := strings.Cut(err.Error(), "Error:"); !strings.Contains(said, want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}

func TestConfigArrivesIntact(t *testing.T) {
	const text = "\ufeff# {{ not a template }}\r\nresourceLimits: {maxNodesTotal: 2000000}\r\n"
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(text), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "values.yaml"), []byte("config: {resourceLimits: {maxNodesTotal: 2000000}}"), 0o600))
	want, err := config.Parse([]byte(text))
	check(t, err)
	for _, flag := range []string{"--set-file=config=" + filepath.Join(dir, "config.yaml"), "--values=" + filepath.Join(dir, "values.yaml")} {
		objects, err := testcluster.Decode([]byte(helm(t, "template", "archscaler", testcluster.Chart, "--set", image, flag)))
		check(t, err)
		stored, _, _ := unstructured.NestedString(find(t, objects, "ConfigMap", config.ConfigMapName), "data", config.ConfigMapKey)
		got, err := config.Parse([]byte(stored))
		check(t, err)
		if diff := cmp.Diff(want.ResourceLimits, got.ResourceLimits); diff != "" {
			t.Errorf("%s (-want +got):\n%s", flag, diff)
		}
	}
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	dir, err := testcluster.ToolDir(t.Context(), "promtool")
	check(t, err)
	if out, err := exec.CommandContext(t.Context(), filepath.Join(dir, "promtool"), args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestAlertsFire(t *testing.T) { promtool(t, "test", "rules", "testdata/alerts_test.yaml") }

func TestQueriesAreValid(t *testing.T) {
	objects := render(t, monitoring)
	alerts, err := yaml.Marshal(find(t, objects, "PrometheusRule", "archscaler")["spec"])
	check(t, err)
	text, _, _ := unstructured.NestedString(find(t, objects, "ConfigMap", "archscaler-dashboard"), "data", "archscaler.json")
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(text), &dashboard))
	rules := string(alerts) + "- name: dashboard\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules += "  - record: panel\n    expr: " + regexp.MustCompile(`\$__\w+`).ReplaceAllString(target.Expr, "5m") + "\n"
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	check(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "check", "rules", path)

	// Many series exist only once something has gone wrong, so a scrape would miss them.
	files, err := filepath.Glob("../core/internal/telemetry/*.go")
	check(t, err)
	var source []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		source = append(source, content...)
	}
	for _, metric := range regexp.MustCompile(`\b(archscaler|cluster_autoscaler)_\w+`).FindAllString(rules, -1) {
		if !strings.Contains(string(source), `"`+strings.TrimSuffix(metric, "_bucket")+`"`) {
			t.Errorf("the controller has no metric %s", metric)
		}
	}
}
