package clusterapi_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
)

func TestAPoolThatIsGoneLeavesNoFinalizer(t *testing.T) {
	machines := schema.GroupVersionResource{Group: clusterapi.Group, Version: "v1beta2", Resource: "machines"}
	owners := map[string]string{
		"deployed": "labels: {cluster.x-k8s.io/deployment-name: p}," + ownedBy("MachineSet", "p-1"),
		"pooled":   ownedBy("MachinePool", "p"),
		"set":      ownedBy("MachineSet", "p"),
	}
	for freed, id := range map[string]nodepools.ID{
		"deployed": "MachineDeployment/a/p", "pooled": "MachinePool/a/p", "set": "cluster.x-k8s.io/MachineSet/a/p",
	} {
		var objects []runtime.Object
		for name, owner := range owners {
			m := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(core("Machine", "a/"+name, "finalizers: [example.com/other, archscaler.io/removing],"+owner, "")), m); err != nil {
				t.Fatal(err)
			}
			objects = append(objects, m)
		}
		client := fake.NewSimpleDynamicClient(runtime.NewScheme(), objects...)
		if err := clusterapi.NewScaler(client).Remove(t.Context(), id); err != nil {
			t.Fatal(err)
		}
		for name := range owners {
			want := []string{"example.com/other", "archscaler.io/removing"}
			if name == freed {
				want = want[:1]
			}
			m, err := client.Resource(machines).Namespace("a").Get(t.Context(), name, metav1.GetOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if got := m.GetFinalizers(); !slices.Equal(got, want) {
				t.Errorf("with %s gone, machine %s has the finalizers %q, want %q", id, name, got, want)
			}
		}
	}
}
