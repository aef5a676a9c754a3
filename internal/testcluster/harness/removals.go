package harness

import (
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deleteAnnotation ranks a machine first when its pool shrinks.
func (e *Env) deleteAnnotation() string { return e.dialect().Group + "/delete-machine" }

// PoolWrites returns a Fault's pattern for the writes to a pool, its size included.
func (e *Env) PoolWrites(pool string) string {
	return `^(PUT|PATCH) .*/` + strings.ToLower(e.dialect().poolKind) + `s/` + pool + `\b`
}

func (e *Env) annotate(object client.Object, key, value string) {
	e.t.Helper()
	e.Pools.Edit(object, func() { object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value})) })
}

// SetMinimum changes a pool's lower bound.
func (e *Env) SetMinimum(pool string, n int) {
	e.t.Helper()
	e.annotate(e.PoolObject(pool), e.dialect().Group+"/cluster-api-autoscaler-node-group-min-size", strconv.Itoa(n))
}

// MachineBehind returns the machine of a node.
func (e *Env) MachineBehind(node string) client.Object {
	e.t.Helper()
	var name string
	e.Await("the machine of "+node, func() bool {
		for _, m := range e.MachinesOf(e.PoolOf(node)) {
			if m.Status.NodeRef != nil && m.Status.NodeRef.Name == node {
				name = m.Name
			}
		}
		return name != ""
	})
	return e.read("Machine", name)
}

// AnnotateForDeletion ranks a node's machine first, as an administrator would.
func (e *Env) AnnotateForDeletion(node string) {
	e.t.Helper()
	e.annotate(e.MachineBehind(node), e.deleteAnnotation(), "true")
}

// AnnotatedForDeletion returns the nodes whose machines are ranked first by an annotation.
func (e *Env) AnnotatedForDeletion(pool string) (nodes []string) {
	e.t.Helper()
	for _, m := range e.MachinesOf(pool) {
		if m.Annotations[e.deleteAnnotation()] != "" && m.Status.NodeRef != nil {
			nodes = append(nodes, m.Status.NodeRef.Name)
		}
	}
	return nodes
}

// LoseInstance ends a node's instance, and waits until its machine shows that.
func (e *Env) LoseInstance(node string) {
	e.t.Helper()
	pool, name := e.PoolOf(node), e.MachineBehind(node).GetName()
	e.Cloud.Terminate(node)
	e.Await("the machine of "+node+" to fail", func() bool {
		return slices.ContainsFunc(e.MachinesOf(pool), func(m machinev1.Machine) bool {
			return m.Name == name && ptr.Deref(m.Status.Phase, "") == machinev1.PhaseFailed
		})
	})
}
