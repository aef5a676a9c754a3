package machineapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

const m6i = "{instanceType: m6i.xlarge}"

// layered decodes YAML documents over each other.
func layered[T any](layers ...string) *T {
	var object T
	for _, layer := range layers {
		if err := yaml.Unmarshal([]byte(layer), &object); err != nil {
			panic(err)
		}
	}
	return &object
}

func newSet(name, provider string, more ...string) *machinev1.MachineSet {
	base := fmt.Sprintf("{metadata: {name: %s}, spec: {selector: {matchLabels: {set: %[1]s}}, template: {spec: {providerSpec: {value: %s}}}}}", name, provider)
	return layered[machinev1.MachineSet](append([]string{base}, more...)...)
}

func newMachine(name, set string, more ...string) *machinev1.Machine {
	base := fmt.Sprintf("{metadata: {name: %s, labels: {set: %s}}, spec: {providerSpec: {value: %s}}}", name, set, m6i)
	return layered[machinev1.Machine](append([]string{base}, more...)...)
}

func newAutoscaler(name, target, bounds string) *unstructured.Unstructured {
	return layered[unstructured.Unstructured](fmt.Sprintf(`{apiVersion: autoscaling.openshift.io/v1beta1, kind: MachineAutoscaler,
		metadata: {name: %s}, spec: {scaleTargetRef: {kind: MachineSet, name: %s}, %s}}`, name, target, bounds))
}

func annotated(annotations string) string { return "metadata: {annotations: {" + annotations + "}}" }

func inventoryOf(objects ...runtime.Object) *Inventory {
	inv := NewInventory()
	for _, object := range objects {
		inv.Put(object)
	}
	return inv
}

func onlyPool(t *testing.T, inv *Inventory) *nodepools.Declared {
	t.Helper()
	pools, warnings := inv.Pools()
	if len(pools) != 1 || len(warnings) > 0 {
		t.Fatalf("got %d pools and warnings %q", len(pools), warnings)
	}
	return pools[0]
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestProviderSpecs(t *testing.T) {
	for _, c := range []struct {
		spec     string
		offer    pricing.Offer
		hardware nodepools.Hardware
	}{{
		`{apiVersion: awsproviderconfig.openshift.io/v1beta1, instanceType: c6a.large, spotMarketOptions: {}, placement: {region: r, availabilityZone: ra},
		  blockDevices: [{deviceName: /dev/xvdb, ebs: {volumeSize: 9}}, {ebs: {volumeSize: 2}}]}`,
		pricing.Offer{Provider: "aws", InstanceType: "c6a.large", Region: "r", Zone: "ra", Spot: true}, nodepools.Hardware{DiskMiB: 2048},
	}, {
		`{instanceType: a, spotMarketOptions: null}`, pricing.Offer{Provider: "aws", InstanceType: "a"}, nodepools.Hardware{},
	}, {
		`{instanceType: a, marketType: Spot}`, pricing.Offer{Provider: "aws", InstanceType: "a", Spot: true}, nodepools.Hardware{},
	}, {
		`{vmSize: D, location: eastus, zone: "1", spotVMOptions: {}, osDisk: {diskSizeGB: 1}}`,
		pricing.Offer{Provider: "azure", InstanceType: "D", Region: "eastus", Zone: "1", Spot: true}, nodepools.Hardware{DiskMiB: 1024},
	}, {
		`{machineType: n1, region: r, zone: r-a, preemptible: true, disks: [{sizeGb: 9}, {boot: true, sizeGb: 1}], gpus: [{count: 2}]}`,
		pricing.Offer{Provider: "gcp", InstanceType: "n1", Region: "r", Zone: "r-a", Spot: true}, nodepools.Hardware{Shape: pricing.Shape{GPUs: 2}, DiskMiB: 1024},
	}, {
		`{numCPUs: 4, numCoresPerSocket: 2, memoryMiB: 8192, diskGiB: 1}`,
		pricing.Offer{Provider: "vsphere"}, nodepools.Hardware{Shape: pricing.Shape{CPU: 4, MemoryMiB: 8192}, DiskMiB: 1024},
	}, {
		`{kind: BareMetalMachineProviderSpec}`, pricing.Offer{}, nodepools.Hardware{},
	}} {
		pool := onlyPool(t, inventoryOf(newSet("a", c.spec)))
		equal(t, "offer", pool.Offer, c.offer)
		equal(t, "hardware", pool.Spec, c.hardware)
		equal(t, "absent replicas", pool.Replicas, 1)
	}
}

func TestOneBadObjectGivesOneWarning(t *testing.T) {
	for want, bad := range map[string]runtime.Object{
		`MachineSet bad is left out: annotation ` + stockMaxKey + ` is "ten"`:                        newSet("bad", m6i, annotated(stockMaxKey+": ten")),
		`MachineSet bad is left out: min-size 3 is above max-size 2`:                                 newSet("bad", m6i, annotated(stockMaxKey+": '2', "+stockMinKey+": '3'")),
		`MachineSet bad is left out: providerSpec.value cannot be this string`:                       newSet("bad", "oops"),
		`MachineSet bad is left out: providerSpec.value.osDisk.diskSizeGB cannot`:                    newSet("bad", "{vmSize: a, osDisk: {diskSizeGB: big}}"),
		`MachineSet bad is left out: providerSpec.value.vmSize is the unrendered placeholder "${X}"`: newSet("bad", "{osDisk: {diskSizeGB: '${Y}'}, vmSize: '${X}'}"),
		`MachineAutoscaler bad is ignored: minReplicas is 2 and maxReplicas 1`:                       newAutoscaler("bad", "good", "minReplicas: 2, maxReplicas: 1"),
		`MachineAutoscaler bad is ignored: spec.maxReplicas cannot be this string`:                   newAutoscaler("bad", "good", "maxReplicas: ten"),
		`MachineAutoscaler bad is ignored: there is no MachineSet "gone"`:                            newAutoscaler("bad", "gone", "maxReplicas: 1"),
		`MachineAutoscaler bad is ignored: another one targets`:                                      newAutoscaler("bad", "good", "maxReplicas: 1"),
	} {
		pools, warnings := inventoryOf(bad, newSet("good", m6i), newAutoscaler("a", "good", "maxReplicas: 5")).Pools()
		if len(pools) != 1 || pools[0].Bounds.Max != 5 || len(warnings) != 1 || !strings.HasPrefix(warnings[0], want) {
			t.Errorf("got %d pools and %q, want one and %q", len(pools), warnings, want)
		}
	}
}

func TestBounds(t *testing.T) {
	const ours, stock = "archscaler.io/min-size: '1', archscaler.io/max-size: '2',", stockMinKey + ": '3', " + stockMaxKey + ": '4',"
	scaler := newAutoscaler("s", "a", "minReplicas: 5, maxReplicas: 6")
	for annotations, want := range map[string][2]nodepools.Bounds{
		"":                                    {{Min: 5, Max: 6, Stock: true}, {}},
		ours:                                  {{Min: 1, Max: 2, Stock: true}, {Min: 1, Max: 2}},
		stock:                                 {{Min: 3, Max: 4, Stock: true}, {Min: 3, Max: 4, Stock: true}},
		ours + stock:                          {{Min: 1, Max: 2, Stock: true}, {Min: 1, Max: 2, Stock: true}},
		stock + "archscaler.io/max-size: '0'": {{Stock: true}, {Stock: true}},
	} {
		inv := inventoryOf(scaler, newSet("a", m6i, annotated(annotations)))
		equal(t, annotations+" with a MachineAutoscaler", onlyPool(t, inv).Bounds, want[0])
		inv.Delete(scaler)
		equal(t, annotations+" alone", onlyPool(t, inv).Bounds, want[1])
	}
}

func TestAnnotations(t *testing.T) {
	pool := onlyPool(t, inventoryOf(newSet("a", m6i, `
spec: {template: {spec: {metadata: {labels: {a: template, b: template}}, taints: [{key: t, effect: NoSchedule}]}}}
metadata:
  annotations:
    machine.openshift.io/vCPU: "8"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/memory: "17179869184"
    capacity.cluster-autoscaler.kubernetes.io/maxPods: "110"
    capacity.cluster-autoscaler.kubernetes.io/labels: a=annotation, kubernetes.io/arch=arm64
    capacity.cluster-autoscaler.kubernetes.io/taints: t:NoSchedule,u=v:NoExecute
    machine.openshift.io/autoscaling-options-scaledownunneededtime: 2m
    machine.openshift.io/autoscaling-options-scaledownutilizationthreshold: "50"
    archscaler.io/hourly-price: "0.07"
    archscaler.io/weight: NaN
    archscaler.io/paused: "yes"`)))
	equal(t, "hints", pool.Hints, nodepools.Hardware{Shape: pricing.Shape{Arch: arch.ARM64, CPU: 8, MemoryMiB: 16384}, MaxPods: 110})
	equal(t, "labels", pool.NodeLabels, map[string]string{"a": "annotation", "b": "template"})
	equal(t, "taints", pool.Taints, []corev1.Taint{{Key: "t", Effect: "NoSchedule"}, {Key: "u", Value: "v", Effect: "NoExecute"}})
	equal(t, "overrides", pool.Overrides, nodepools.Overrides{HourlyPrice: new(0.07), Paused: new(true), UnneededTime: new(2 * time.Minute)})
	equal(t, "problems", len(pool.Problems), 3)
}

func TestPaused(t *testing.T) {
	for layer, want := range map[string]bool{
		"{spec: {authoritativeAPI: MachineAPI}, status: {conditions: [{type: Paused, status: 'False'}]}}": false,
		"status: {conditions: [{type: Paused, status: 'True'}]}":                                          true,
		"spec: {authoritativeAPI: ClusterAPI}":                                                            true,
		"status: {authoritativeAPI: Migrating}":                                                           true,
		"metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}":                                           true,
	} {
		equal(t, layer, onlyPool(t, inventoryOf(newSet("a", m6i, layer))).Paused != "", want)
	}
}

func TestPhases(t *testing.T) {
	const creation = "status: {phase: Provisioning, providerStatus: {conditions: [{type: MachineCreation, status: 'False', message: %s}]}}"
	for layer, want := range map[string]nodepools.Phase{
		"":                                     nodepools.Provisioning,
		fmt.Sprintf(creation, "throttled"):     nodepools.Provisioning,
		"status: {nodeRef: {name: x}}":         nodepools.Running,
		"status: {phase: Failed, nodeRef: {}}": nodepools.Failed,
		fmt.Sprintf(creation, "InsufficientInstanceCapacity in us-east-1a"):                nodepools.OutOfStock,
		"{metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, status: {phase: Failed}}": nodepools.Deleting,
	} {
		equal(t, layer, onlyPool(t, inventoryOf(newSet("a", m6i), newMachine("m", "a", layer))).Machines[0].Phase, want)
	}
}

func TestMachinesFollowChanges(t *testing.T) {
	owner := func(kind, name, uid string) string {
		return fmt.Sprintf("metadata: {ownerReferences: [{kind: %s, name: %s, uid: %s, controller: true}]}", kind, name, uid)
	}
	inv := inventoryOf(
		newMachine("owned", "b", owner(kind, "a", "new")),
		newMachine("orphan", "a", "spec: {metadata: {labels: {machine.openshift.io/interruptible-instance: ''}}}"),
		newMachine("left-over", "a", owner(kind, "a", "old")),
		newMachine("master", "a", owner("ControlPlaneMachineSet", "a", "new")),
		newSet("a", m6i, "metadata: {uid: new}"), newSet("b", m6i), newSet("c", m6i),
	)
	members := func() (list []string) {
		pools, _ := inv.Pools()
		for _, pool := range pools {
			for _, m := range pool.Machines {
				list = append(list, fmt.Sprintf("%s/%s outdated=%t", pool.Name, m.Name, m.Outdated))
			}
		}
		return list
	}
	equal(t, "at first", members(), []string{"a/orphan outdated=false", "a/owned outdated=false"})
	before, _ := inv.Pools()

	inv.Put(newMachine("orphan", "b"))
	inv.Put(newSet("a", "{instanceType: m7g.xlarge}", "metadata: {uid: new}"))
	equal(t, "after edits", members(), []string{"a/owned outdated=true", "b/orphan outdated=false"})

	inv.Delete(newMachine("owned", "b"))
	inv.Delete(newSet("b", m6i))
	equal(t, "after deletions", members(), nil)
	after, _ := inv.Pools()
	if len(before[0].Machines) != 2 || before[2] != after[1] {
		t.Error("a pool that was handed out has changed, or an untouched one was built again")
	}
	if inv.Put(&corev1.Pod{}) || inv.Put(&unstructured.Unstructured{}) {
		t.Error("an object of another API was taken")
	}
}
