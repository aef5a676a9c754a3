// Package source reads the objects that planning needs, from files or from a
// cluster, once or continuously.
package source

import (
	"cmp"
	"context"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// DefaultNamespace is where OpenShift keeps its MachineSets.
const DefaultNamespace = "openshift-machine-api"

// Sink receives objects. It must be safe for concurrent use, and may keep an
// object but not change it: the pods of a workload share their fields.
type Sink interface {
	// Put adds an object, or replaces the one of its type, namespace and name.
	Put(runtime.Object)
	// Delete removes an object, of which only type, namespace and name are set.
	Delete(runtime.Object)
}

// Input says what a plan is made from: files, a cluster, or files laid over a cluster.
type Input struct {
	// Paths are files, folders and archives. "-" stands for Stdin.
	Paths []string
	Stdin io.Reader
	// Cluster may be nil.
	Cluster *Cluster
	// Namespace is that of the pools and ConfigMaps in files that name none. It
	// defaults to the cluster's, or to DefaultNamespace.
	Namespace string
	// ClusterAPI may give another namespace for Cluster API's objects.
	ClusterAPI ClusterAPI
	// Progress, if set, is told now and then how many objects have been seen so
	// far. Calls do not overlap.
	Progress func(objects int)
}

// Summary says what an input held.
type Summary struct {
	// Read counts the distinct objects of each kind that planning uses, and
	// PassedOver all objects of the other kinds.
	Read, PassedOver map[string]int
	// Duplicates counts the objects that gave way to another of the same name.
	Duplicates int
	// FilesPassedOver counts the files in folders and archives that are no manifests.
	FilesPassedOver int
	// PodsAdded counts the pending pods that stand for workloads' replicas, and
	// PodsRemoved the pods that a changed workload would lose.
	PodsAdded, PodsRemoved int
	// WholeCluster is true if the input has a live cluster or a snapshot of one.
	// An object that it lacks then does not exist.
	WholeCluster bool
	// Taken is the time of the newest snapshot in the input; else zero.
	Taken time.Time
	// Warnings are sorted.
	Warnings []string
}

// Load reads the input and gives sink what a cluster would hold once the API
// server and the workload controllers had acted on it. The order of the paths,
// and of the objects in them, makes no difference.
func Load(ctx context.Context, in Input, sink Sink) (Summary, error) {
	objects := newCollection(in.Progress)
	if in.Cluster != nil {
		in.Namespace = cmp.Or(in.Namespace, in.Cluster.namespace)
		in.ClusterAPI.Namespace = cmp.Or(in.ClusterAPI.Namespace, in.Cluster.clusterAPI.namespace(in.Cluster.namespace))
	}
	in.Namespace = cmp.Or(in.Namespace, DefaultNamespace)
	if err := readFiles(ctx, in, objects, kinds.Find); err != nil {
		return Summary{}, err
	}
	if in.Cluster != nil {
		if err := in.Cluster.collect(ctx, objects); err != nil {
			return Summary{}, err
		}
	}
	return objects.deliver(ctx, sink)
}
