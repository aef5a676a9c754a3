package plan_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	. "github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// midPurchase has one node that runs, one that is held, and one that is yet to come.
func midPurchase(t testing.TB) *Cluster {
	c := New(t)
	pool := c.Pool("amd", "m6i.xlarge")
	c.Pods("old", 1, "3", "1Gi").On(pool.Node("running"))
	c.Pods("large", 2, "2", "1Gi")
	c.Pods("small", 4, "750m", "1Gi")
	c.Step()
	pool.Machines[1].Start()
	c.Step()
	return c
}

// Whatever someone makes of the stored state, it is refused, or the controller
// goes on within its bounds and can read what it stores next.
func FuzzStoredState(f *testing.F) {
	stored, err := midPurchase(f).Memory.Encode()
	if err != nil {
		f.Fatal(err)
	}
	const id = `"MachineSet/openshift-machine-api/amd"`
	f.Add(stored)
	f.Add(`{"version":1,"replacements":[{"batch":1,"nodes":["running","gone"]}],"orders":[{"pool":` + id + `,"batch":1,"node":"running","hold":true}]}`)
	f.Add(`{"version":1,"pools":{` + id + `:{"strikes":-3,"grownTo":99,"refused":"no","misfits":[{"slot":"a","strikes":-1}]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		memory, err := plan.ReadMemory(&corev1.ConfigMap{Data: map[string]string{plan.MemoryKey: text}})
		if err != nil {
			return
		}
		c := midPurchase(t)
		c.Memory = memory
		for range 3 {
			if p, _ := c.Step(); p.Pools[0].Replicas > p.Pools[0].Max {
				t.Fatalf("the plan is %+v", p)
			}
			c.Restart()
			c.Advance(time.Minute)
		}
	})
}

// No provider spec or annotation gives a pool a price of zero, a negative size,
// or a plan that cannot be printed.
func FuzzPool(f *testing.F) {
	const capacity = "capacity.cluster-autoscaler.kubernetes.io/"
	for _, spec := range []string{
		`{"kind":"AWSMachineProviderConfig","instanceType":"m7g.2xlarge","spotMarketOptions":{},"placement":{"region":"us-east-1","availabilityZone":"us-east-1a"},"blockDevices":[{"ebs":{"volumeSize":120}}]}`,
		`{"kind":"AzureMachineProviderSpec","vmSize":"Standard_D8-4ps_v5","location":"eastus","zone":"1","osDisk":{"diskSizeGB":128}}`,
		`{"kind":"GCPMachineProviderSpec","machineType":"n2-custom-4-16384","region":"us-east1","zone":"us-east1-b","gpus":[{"count":1}]}`,
		`{"kind":"VSphereMachineProviderSpec","numCPUs":4,"memoryMiB":16384,"diskGiB":120}`,
		`{}`,
	} {
		annotations := map[string]string{
			"archscaler.io/hourly-price": "1e308", "archscaler.io/weight": "1e-320", "archscaler.io/min-size": "2",
			"machine.openshift.io/vCPU": "1Pi", "machine.openshift.io/memoryMb": "2147483647", capacity + "memory": "16Gi",
			capacity + "labels": "kubernetes.io/arch=arm64,a=", capacity + "taints": "a=b:NoSchedule",
			"machine.openshift.io/autoscaling-options-scaledownunneededtime": "2m", "archscaler.io/lowered-for": `{"version":1,"machines":["a"]}`,
			"archscaler.io/priority": "-2147483648",
		}
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			f.Add([]byte(spec), key, annotations[key])
		}
	}
	f.Fuzz(func(t *testing.T, spec []byte, key, value string) {
		if !json.Valid(spec) { // the API server would refuse it
			return
		}
		c := New(t)
		c.Configure("resourceLimits: {maxNodesTotal: 20}")
		pool := c.Pool("odd", "").Annotate("machine.openshift.io/vCPU", "4").Annotate("machine.openshift.io/memoryMb", "16384").Annotate(key, value)
		pool.Spec.Template.Spec.ProviderSpec.Value.Raw = spec
		c.Pods("web", 3, "1", "1Gi", AnyArch)
		p := c.Make()
		if _, err := json.Marshal(p); err != nil || p.HourlyCost.LowerBound > p.HourlyCost.After {
			t.Fatalf("the cost is %+v: %v", p.HourlyCost, err)
		}
		for _, status := range p.Pools {
			if !(status.Price.Hourly > 0) {
				t.Errorf("the price is %v", status.Price.Hourly)
			}
			for name, amount := range status.Pool.Template.Allocatable {
				if amount.Sign() < 0 {
					t.Errorf("a node offers %s %s", &amount, name)
				}
			}
		}
	})
}
