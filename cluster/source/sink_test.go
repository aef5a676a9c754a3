package source_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/archscaler/archscaler/cluster/source"
)

// sink keeps objects under keys such as "Pod apps/web-0" and "Node a".
type sink struct {
	mu      sync.Mutex
	objects map[string]runtime.Object
}

func newSink() *sink { return &sink{objects: map[string]runtime.Object{}} }

func keyOf(obj runtime.Object) string {
	kind := reflect.TypeOf(obj).Elem().Name()
	if u, ok := obj.(*unstructured.Unstructured); ok {
		kind = u.GetKind()
	}
	meta := obj.(metav1.Object)
	return kind + " " + strings.TrimPrefix(meta.GetNamespace()+"/"+meta.GetName(), "/")
}

func (s *sink) Put(obj runtime.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[keyOf(obj)] = obj
}

func (s *sink) Delete(obj runtime.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, keyOf(obj))
}

func (s *sink) get(key string) runtime.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

// names lists the objects whose key starts with prefix, without it.
func (s *sink) names(prefix string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func (s *sink) pod(t *testing.T, name string) *corev1.Pod {
	t.Helper()
	pod, ok := s.get("Pod " + name).(*corev1.Pod)
	if !ok {
		t.Fatalf("there is no pod %s among %s", name, s.names("Pod "))
	}
	return pod
}

func mustLoad(t *testing.T, in source.Input) (*sink, source.Summary) {
	t.Helper()
	s := newSink()
	summary, err := source.Load(t.Context(), in, s)
	if err != nil {
		t.Fatal(err)
	}
	return s, summary
}

func text(documents ...string) source.Input {
	return source.Input{Paths: []string{"-"}, Stdin: strings.NewReader(strings.Join(documents, "\n---\n"))}
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func wantWords(t *testing.T, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from: %s", word, got)
		}
	}
}

// workload returns a manifest whose pods have the label app=name. meta and spec
// are extra fields, in flow style.
func workload(kind, name, meta, spec, cpu string) string {
	apiVersion, selector := "apps/v1", fmt.Sprintf("selector: {matchLabels: {app: %s}},", name)
	switch kind {
	case "Job":
		apiVersion, selector = "batch/v1", ""
	case "ReplicationController":
		apiVersion, selector = "v1", ""
	case "DeploymentConfig":
		apiVersion, selector = "apps.openshift.io/v1", ""
	}
	return fmt.Sprintf(`apiVersion: %s
kind: %s
metadata: {name: %s, %s}
spec: {%s template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: %s}}}]}}, %s}
`, apiVersion, kind, name, meta, selector, name, cpu, spec)
}

func pod(name, meta, status string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s, %s}\nspec: {nodeName: a, containers: [{name: c}]}\nstatus: {%s}\n", name, meta, status)
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: u, controller: true}]", kind, name)
}
