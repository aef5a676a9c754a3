package source_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/cluster/source"
)

type discard struct{}

func (discard) Put(runtime.Object)    {}
func (discard) Delete(runtime.Object) {}

const dumpedPod = `apiVersion: v1
kind: Pod
metadata:
  name: web-NUMBER
  namespace: apps
  resourceVersion: "1"
  labels: {app: web, pod-template-hash: 5d}
spec:
  nodeName: node-NUMBER
  containers:
  - name: web
    image: registry.example/web:1
    env: [{name: MODE, value: production}]
    resources: {requests: {cpu: 100m, memory: 128Mi}}
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]`

// BenchmarkLoad reports the time for each pod, which must not grow with their number.
func BenchmarkLoad(b *testing.B) {
	asJSON, err := yaml.YAMLToJSON([]byte(dumpedPod))
	if err != nil {
		b.Fatal(err)
	}
	repeat := func(item string, n int) (items []string) {
		for i := range n {
			items = append(items, strings.ReplaceAll(item, "NUMBER", fmt.Sprint(i)))
		}
		return items
	}
	for _, pods := range []int{15_000, 150_000} {
		for _, input := range []struct{ name, text string }{
			{"json", `{"items": [` + strings.Join(repeat(string(asJSON), pods), ",") + `], "kind": "List"}`},
			{"yaml", "items:\n- " + strings.Join(repeat(strings.ReplaceAll(dumpedPod, "\n", "\n  "), pods), "\n- ") + "\nkind: List"},
			{"replicas", workload("Deployment", "web", "", fmt.Sprint("replicas: ", pods), "1")},
		} {
			b.Run(fmt.Sprintf("%s/pods=%d", input.name, pods), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := source.Load(b.Context(), text(input.text), discard{}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pods), "ns/pod")
			})
		}
	}
}
