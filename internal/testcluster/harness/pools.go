package harness

// This file holds the words for pools and machines, whichever API provides them.

import (
	"fmt"
	"io"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/clusterapi"
)

// dialect is what differs between the APIs' objects.
type dialect struct {
	schema.GroupVersion
	poolKind, namespace, poolLabel string
}

func (e *Env) dialect() dialect {
	if e.Form == nil {
		return dialect{machinev1.GroupVersion, "MachineSet", testcluster.PoolNamespace, machineSetLabel}
	}
	return dialect{schema.GroupVersion{Group: clusterapi.Group, Version: e.Form.Version}, e.Form.Kind, e.Form.Namespace, clusterapi.PoolLabel}
}

// AddPools creates pools. They carry no capacity annotations unless given some.
func (e *Env) AddPools(pools ...Pool) {
	e.t.Helper()
	for _, pool := range pools {
		if e.Form == nil {
			e.Create(pool.MachineSet())
			continue
		}
		template, object, err := e.Form.Convert(pool.MachineSet())
		e.Must(err)
		e.Pools.Create(template, object)
	}
}

// PoolObject reads a pool's object.
func (e *Env) PoolObject(pool string) *unstructured.Unstructured {
	e.t.Helper()
	return e.read(e.dialect().poolKind, pool)
}

func (e *Env) read(kind, name string) *unstructured.Unstructured {
	e.t.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(e.dialect().WithKind(kind))
	e.Must(e.Pools.Client.Get(e.t.Context(), client.ObjectKey{Namespace: e.dialect().namespace, Name: name}, object))
	return object
}

func (e *Env) list(kind string, options ...client.ListOption) []unstructured.Unstructured {
	e.t.Helper()
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(e.dialect().WithKind(kind + "List"))
	e.Must(e.Pools.Client.List(e.t.Context(), &list, options...))
	return list.Items
}

// Replicas returns the size that a pool is set to.
func (e *Env) Replicas(pool string) int {
	e.t.Helper()
	return clusterapi.Replicas(e.PoolObject(pool))
}

// Scale sets a pool's size.
func (e *Env) Scale(pool string, replicas int) {
	e.t.Helper()
	object := e.PoolObject(pool)
	e.Pools.Edit(object, func() { e.Must(unstructured.SetNestedField(object.Object, int64(replicas), "spec", "replicas")) })
}

// MachinesOf returns a pool's machines, those being deleted included. Those of
// Cluster API have the fields that both APIs share, and are Failed once their
// instance is lost.
func (e *Env) MachinesOf(pool string) []machinev1.Machine {
	e.t.Helper()
	objects := e.list("Machine", client.MatchingLabels{e.dialect().poolLabel: pool})
	machines := make([]machinev1.Machine, len(objects))
	for i := range objects {
		e.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(objects[i].Object, &machines[i]))
		if e.Form != nil && clusterapi.Lost(&objects[i]) {
			machines[i].Status.Phase = new(machinev1.PhaseFailed)
		}
	}
	return machines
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
	for _, pool := range e.list(e.dialect().poolKind) {
		_, _ = fmt.Fprintf(out, "pool %s: %d replicas\n", pool.GetName(), clusterapi.Replicas(&pool))
		for _, m := range e.MachinesOf(pool.GetName()) {
			_, _ = fmt.Fprintf(out, "  machine %s: %s %s %v\n", m.Name, ptr.Deref(m.Status.Phase, ""), ptr.Deref(m.Status.ErrorMessage, ""), m.Finalizers)
		}
	}
}
