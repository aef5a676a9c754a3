package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/archscaler/archscaler/internal/testregistry"
)

func TestAConfigAmongFilesIsNoConsentToAskRegistries(t *testing.T) {
	registry := testregistry.Start(t)
	app, _ := registry.Push("app:1", "linux/amd64", "linux/arm64")
	files := fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: archscaler}, data: {config.yaml: 'arch: {images: {inspect: true}}'}}
---
{apiVersion: v1, kind: Pod, metadata: {name: app, namespace: apps}, spec: {containers: [{name: main, image: %q}]}}
`, app)
	if out := mustPlan(t, files, "-f", "-"); registry.Count() != 0 || !strings.Contains(out, "only with --inspect") {
		t.Errorf("the registry got %d requests, and the plan is:\n%s", registry.Count(), out)
	}
	if mustPlan(t, files, "-f", "-", "--inspect"); registry.Count("/manifests/") != 1 {
		t.Errorf("with --inspect, %d manifests were fetched", registry.Count("/manifests/"))
	}
}
