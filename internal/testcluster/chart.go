package testcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Chart is the chart's folder, from the root of the repository.
const Chart = "deploy/chart/archscaler"

// Helm runs helm in the root of the repository and returns what it prints.
func Helm(ctx context.Context, args ...string) ([]byte, error) {
	dir, err := ToolDir(ctx, "helm")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "helm"), slices.Concat(args, []string{"--namespace", PoolNamespace})...)
	if cmd.Dir, err = RepoRoot(ctx); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm %s: %w: %s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}

// RenderChart returns the chart's objects, without hooks, for values as given to --set.
func RenderChart(ctx context.Context, values ...string) ([]*unstructured.Unstructured, error) {
	set := strings.Join(append([]string{"image=registry.example/archscaler"}, values...), ",")
	manifests, err := Helm(ctx, "template", "archscaler", Chart, "--no-hooks", "--set", set)
	if err != nil {
		return nil, err
	}
	return Decode(manifests)
}

// Decode returns the objects of YAML or JSON manifests.
func Decode(manifests []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifests), 4096)
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil: // not an empty document
			objects = append(objects, object)
		}
	}
}
