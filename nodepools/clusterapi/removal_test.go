package clusterapi_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
)

var machines = schema.GroupVersionResource{Group: clusterapi.Group, Version: "v1beta2", Resource: "machines"}

func parse(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document), u); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestARivalThatAppearsLateStopsAMachinePoolsRemoval(t *testing.T) {
	meta := "labels: {cluster.x-k8s.io/cluster-name: c}," + ownedBy("MachinePool", "p")
	client := fake.NewSimpleDynamicClient(runtime.NewScheme(), parse(t, core("MachinePool", "a/p", "", using("AzureMachinePool", "p", 2))),
		parse(t, core("Machine", "a/target", meta, "")), parse(t, core("Machine", "a/rival", meta, "")))
	client.PrependReactor("patch", "machines", func(clienttesting.Action) (bool, runtime.Object, error) {
		rival := parse(t, core("Machine", "a/rival", "annotations: {cluster.x-k8s.io/delete-machine: x},"+meta, ""))
		if err := client.Tracker().Update(machines, rival, "a"); err != nil {
			t.Error(err)
		}
		return false, nil, nil
	})
	err := clusterapi.NewScaler(client).Remove(t.Context(), "MachinePool/a/p", "target")
	if err == nil || !strings.Contains(err.Error(), "might go instead") {
		t.Errorf("got the error %v, want one about the rival", err)
	}
	if slices.ContainsFunc(client.Actions(), func(a clienttesting.Action) bool { return a.Matches("patch", "machinepools") }) {
		t.Error("the pool was lowered")
	}
}

func TestAPoolThatIsGoneLeavesNoFinalizer(t *testing.T) {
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
			objects = append(objects, parse(t, core("Machine", "a/"+name, "finalizers: [example.com/other, archscaler.io/removing],"+owner, "")))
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
