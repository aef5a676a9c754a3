package harness

// This file holds all that the harness knows of the Machine API.

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
)

const (
	machineSetLabel = "machine.openshift.io/cluster-api-machineset"
	boundsPrefix    = "machine.openshift.io/cluster-api-autoscaler-node-group-"
)

// AddPools creates pools. They carry no capacity annotations unless given some.
func (e *Env) AddPools(pools ...Pool) {
	e.t.Helper()
	for _, pool := range pools {
		e.Create(pool.MachineSet())
	}
}

// MachineSet returns the pool as a Machine API object.
func (p Pool) MachineSet() *machinev1.MachineSet {
	annotations := map[string]string{}
	if !p.Unmanaged {
		annotations[boundsPrefix+"min-size"] = strconv.Itoa(p.Min)
		annotations[boundsPrefix+"max-size"] = strconv.Itoa(cmp.Or(p.Max, 10))
	}
	maps.Copy(annotations, p.Annotations)
	selector := map[string]string{"machine.openshift.io/cluster-api-cluster": "test", machineSetLabel: p.Name}
	return &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: testcluster.PoolNamespace, Name: p.Name, Annotations: annotations},
		Spec: machinev1.MachineSetSpec{
			Replicas:     new(int32(p.Replicas)),
			DeletePolicy: p.DeletePolicy,
			Selector:     metav1.LabelSelector{MatchLabels: selector},
			Template: machinev1.MachineTemplateSpec{
				ObjectMeta: machinev1.ObjectMeta{Labels: selector},
				Spec: machinev1.MachineSpec{
					ObjectMeta:   machinev1.ObjectMeta{Labels: p.Labels},
					Taints:       p.Taints,
					ProviderSpec: machinev1.ProviderSpec{Value: &runtime.RawExtension{Object: p.providerSpec()}},
				},
			},
		},
	}
}

func (p Pool) providerSpec() *machinev1.AWSMachineProviderConfig {
	zone := cmp.Or(p.Zone, "us-east-1a")
	spec := &machinev1.AWSMachineProviderConfig{
		TypeMeta:     metav1.TypeMeta{APIVersion: machinev1.GroupVersion.String(), Kind: "AWSMachineProviderConfig"},
		InstanceType: p.Type,
		Placement:    machinev1.Placement{Region: zone[:len(zone)-1], AvailabilityZone: zone},
		BlockDevices: []machinev1.BlockDeviceMappingSpec{{EBS: &machinev1.EBSBlockDeviceSpec{VolumeSize: new(cmp.Or(p.DiskGiB, 120))}}},
	}
	if p.Spot {
		spec.SpotMarketOptions = &machinev1.SpotMarketOptions{}
	}
	return spec
}

// MachineSet reads a pool's object.
func (e *Env) MachineSet(pool string) *machinev1.MachineSet {
	e.t.Helper()
	var set machinev1.MachineSet
	e.Must(e.Client.Get(e.t.Context(), client.ObjectKey{Namespace: testcluster.PoolNamespace, Name: pool}, &set))
	return &set
}

// Replicas returns the size that a pool is set to.
func (e *Env) Replicas(pool string) int {
	e.t.Helper()
	return int(ptr.Deref(e.MachineSet(pool).Spec.Replicas, 1))
}

// Scale sets a pool's size.
func (e *Env) Scale(pool string, replicas int) {
	e.t.Helper()
	set := e.MachineSet(pool)
	e.Edit(set, func() { set.Spec.Replicas = new(int32(replicas)) })
}

// MachinesOf returns a pool's machines, those being deleted included.
func (e *Env) MachinesOf(pool string) []machinev1.Machine {
	e.t.Helper()
	var machines machinev1.MachineList
	e.Must(e.Client.List(e.t.Context(), &machines, client.MatchingLabels{machineSetLabel: pool}))
	return machines.Items
}

// AwaitMachines waits until a pool has exactly n machines, all in a phase, and returns them.
func (e *Env) AwaitMachines(pool string, n int, phase string) (machines []machinev1.Machine) {
	e.t.Helper()
	e.Await(fmt.Sprintf("%d %s machines in %s", n, phase, pool), func() bool {
		machines = e.MachinesOf(pool)
		for _, m := range machines {
			if ptr.Deref(m.Status.Phase, "") != phase {
				return false
			}
		}
		return len(machines) == n
	})
	return machines
}

func (e *Env) describePools(out io.Writer) {
	var sets machinev1.MachineSetList
	e.Must(e.Client.List(e.t.Context(), &sets))
	for _, set := range sets.Items {
		_, _ = fmt.Fprintf(out, "pool %s: %d replicas\n", set.Name, ptr.Deref(set.Spec.Replicas, 1))
		for _, m := range e.MachinesOf(set.Name) {
			_, _ = fmt.Fprintf(out, "  machine %s: %s %s\n", m.Name, ptr.Deref(m.Status.Phase, ""), ptr.Deref(m.Status.ErrorMessage, ""))
		}
	}
}

// deleteAnnotation ranks a machine first when its pool shrinks.
const deleteAnnotation = "machine.openshift.io/delete-machine"

// PoolWrites returns a Fault's pattern for the writes to a pool, its size included.
func (e *Env) PoolWrites(pool string) string { return `^(PUT|PATCH) .*/machinesets/` + pool + `\b` }

// SetMinimum changes a pool's lower bound.
func (e *Env) SetMinimum(pool string, n int) {
	e.t.Helper()
	set := e.MachineSet(pool)
	e.Edit(set, func() { set.Annotations[boundsPrefix+"min-size"] = strconv.Itoa(n) })
}

// MachineBehind returns the machine of a node.
func (e *Env) MachineBehind(node string) client.Object {
	e.t.Helper()
	var found *machinev1.Machine
	e.Await("the machine of "+node, func() bool {
		for _, m := range e.MachinesOf(e.PoolOf(node)) {
			if m.Status.NodeRef != nil && m.Status.NodeRef.Name == node {
				found = &m
			}
		}
		return found != nil
	})
	return found
}

// AnnotateForDeletion ranks a node's machine first, as an administrator would.
func (e *Env) AnnotateForDeletion(node string) {
	e.t.Helper()
	machine := e.MachineBehind(node)
	e.Edit(machine, func() {
		machine.SetAnnotations(labels.Merge(machine.GetAnnotations(), labels.Set{deleteAnnotation: "true"}))
	})
}

// AnnotatedForDeletion returns the nodes whose machines are ranked first by an annotation.
func (e *Env) AnnotatedForDeletion(pool string) (nodes []string) {
	e.t.Helper()
	for _, m := range e.MachinesOf(pool) {
		if m.Annotations[deleteAnnotation] != "" && m.Status.NodeRef != nil {
			nodes = append(nodes, m.Status.NodeRef.Name)
		}
	}
	return nodes
}

// LoseInstance ends a node's instance, and waits until its machine shows that.
func (e *Env) LoseInstance(node string) {
	e.t.Helper()
	machine := &machinev1.Machine{}
	key := client.ObjectKeyFromObject(e.MachineBehind(node))
	e.Cloud.Terminate(node)
	e.Await("the machine of "+node+" to fail", func() bool {
		e.Must(e.Client.Get(e.t.Context(), key, machine))
		return ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseFailed
	})
}
