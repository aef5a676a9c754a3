package synthetic

import (
	"fmt"
	"strconv"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	poolNamespace = "openshift-machine-api"
	poolLabel     = "machine.openshift.io/cluster-api-machineset"
	region        = "us-east-1"
	roomyMaximum  = 100_000
	// zonalPools is the number of pools from which on they span three zones.
	zonalPools = 30
)

type pool struct {
	name, instanceType, arch, zone string
	room                           size
	replicas, maximum              int
}

// size is in thousandths of a CPU, and MiB.
type size struct{ cpu, memory int64 }

func (s size) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(s.cpu, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(s.memory<<20, resource.BinarySI),
	}
}

func (s Spec) zones() int {
	if s.Pools < zonalPools {
		return 1
	}
	return 3
}

func newPools(spec Spec) []*pool {
	pools := make([]*pool, spec.Pools)
	for i := range pools {
		p := ofType(i / spec.zones())
		p.zone = region + string(rune('a'+i%spec.zones()))
		p.name = fmt.Sprintf("pool-%04d", i)
		p.replicas, p.maximum = (spec.Nodes+spec.Pools-1-i)/spec.Pools, roomyMaximum
		if spec.Full {
			p.maximum = p.replicas
		}
		pools[i] = p
	}
	return pools
}

// ofType counts through real instance types: by architecture first, then by
// memory for each CPU, by size, and by generation.
func ofType(n int) *pool {
	arch := []string{"amd64", "arm64"}[n%2]
	family, gibPerCPU := "mcr"[n/2%3], []int64{4, 2, 8}[n/2%3]
	cpus := []int64{16, 8, 32, 48, 64}[n/6%5]
	generations := map[string][]string{
		"amd64": {"6i", "7i", "6a", "7a", "8i", "8a", "6id", "8id", "6in"},
		"arm64": {"7g", "6g", "8g", "6gd", "7gd", "8gd"},
	}[arch]
	return &pool{
		instanceType: fmt.Sprintf("%c%s.%dxlarge", family, generations[n/30%len(generations)], cpus/4),
		arch:         arch,
		room:         size{cpus*1000 - 500, cpus*gibPerCPU*1024*95/100 - 1124},
	}
}

func (p *pool) machineSpec() machinev1.MachineSpec {
	provider := fmt.Appendf(nil, `{"kind":"AWSMachineProviderConfig","instanceType":%q,"placement":{"region":%q,"availabilityZone":%q}}`,
		p.instanceType, region, p.zone)
	return machinev1.MachineSpec{ProviderSpec: machinev1.ProviderSpec{Value: &runtime.RawExtension{Raw: provider}}}
}

func (p *pool) machineSet() *machinev1.MachineSet {
	labels := map[string]string{poolLabel: p.name}
	return &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: poolNamespace, Name: p.name, Annotations: map[string]string{
			"archscaler.io/min-size": "0", "archscaler.io/max-size": strconv.Itoa(p.maximum),
		}},
		Spec: machinev1.MachineSetSpec{
			Replicas: new(int32(p.replicas)),
			Selector: metav1.LabelSelector{MatchLabels: labels},
			Template: machinev1.MachineTemplateSpec{ObjectMeta: machinev1.ObjectMeta{Labels: labels}, Spec: p.machineSpec()},
		},
	}
}

func (p *pool) memberName(i int) string { return fmt.Sprintf("%s-%05d", p.name, i) }

func (p *pool) machine(i int, created time.Time, status machinev1.MachineStatus) *machinev1.Machine {
	return &machinev1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: poolNamespace, Name: p.memberName(i), CreationTimestamp: metav1.NewTime(created),
			Labels: map[string]string{poolLabel: p.name}, OwnerReferences: controlledBy("MachineSet", p.name),
		},
		Spec:   p.machineSpec(),
		Status: status,
	}
}

// member returns a machine that has run for a day, and its node.
func (p *pool) member(i int) (*machinev1.Machine, *corev1.Node) {
	name, created := p.memberName(i), metav1.NewTime(Now.Add(-24*time.Hour))
	allocatable := p.room.list()
	allocatable[corev1.ResourcePods] = *resource.NewQuantity(250, resource.DecimalSI)
	status := machinev1.MachineStatus{Phase: new(machinev1.PhaseRunning), NodeRef: &corev1.ObjectReference{Name: name}}
	return p.machine(i, created.Time, status), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: created, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelArchStable: p.arch, corev1.LabelOSStable: "linux",
			corev1.LabelInstanceTypeStable: p.instanceType, corev1.LabelTopologyRegion: region, corev1.LabelTopologyZone: p.zone,
			"node-role.kubernetes.io/worker": "",
		}},
		Status: corev1.NodeStatus{
			Capacity: allocatable, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: created}},
		},
	}
}

func controlledBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}
}
