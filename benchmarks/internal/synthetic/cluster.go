// Package synthetic makes up clusters of any size, as API objects.
package synthetic

import (
	"cmp"
	"math/rand/v2"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Now is the moment at which a cluster is seen. Its nodes are a day old.
var Now = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

// Spec describes a cluster. Equal specs give equal clusters.
type Spec struct {
	Pools int
	// Full puts every pool at its maximum.
	Full bool

	// Nodes are dealt out to the pools. Each runs PodsPerNode pods, two of them
	// daemons, which on average request the share Utilization of it.
	Nodes, PodsPerNode int
	Utilization        float64

	// Pending pods belong to Workloads workloads, by default one for 100 pods.
	Pending, Workloads int
	// Distinct gives each pending workload a size that no other has.
	Distinct bool
	// Oversized makes the pending pods too large for any node.
	Oversized bool
	// Pinned gives each pending pod a local volume on one of the nodes.
	Pinned bool

	Seed uint64
}

// Cluster is a made-up cluster.
type Cluster struct {
	// Pods has the running pods, then the pending ones.
	Pods []*corev1.Pod
	// Setting is every other object.
	Setting []runtime.Object

	spec   Spec
	random *rand.Rand
	pools  []*pool
	nodes  []*corev1.Node
}

// New makes up a cluster.
func New(spec Spec) *Cluster {
	spec.Workloads = cmp.Or(spec.Workloads, max(1, spec.Pending/100))
	c := &Cluster{spec: spec, random: rand.New(rand.NewPCG(spec.Seed, 0)), pools: newPools(spec)}
	for _, d := range daemons {
		c.Setting = append(c.Setting, d.daemonSet())
	}
	for _, p := range c.pools {
		c.Setting = append(c.Setting, p.machineSet())
	}
	c.addRunning()
	c.addPending()
	return c
}

// Grow returns what the Machine API makes of a resize: the MachineSet, and
// Machines that are still booting.
func (c *Cluster) Grow(name string, replicas int) []runtime.Object {
	var objects []runtime.Object
	for _, p := range c.pools {
		if p.name != name {
			continue
		}
		for ; p.replicas < replicas; p.replicas++ {
			objects = append(objects, p.machine(p.replicas, Now, machinev1.MachineStatus{}))
		}
		objects = append(objects, p.machineSet())
	}
	return objects
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }
