// Package nodepools models a pool of machines, the node that it would add and
// its options, whichever API the pool lives in.
package nodepools

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/archscaler/archscaler/pricing"
)

// ID is the stock autoscaler's name for a pool: "<kind>/<namespace>/<name>".
// That of a Cluster API MachineSet has "cluster.x-k8s.io/" in front.
type ID string

// Declared is a pool as its API objects state it, before any config applies.
// It is shared between passes and must not be changed.
type Declared struct {
	ID ID
	// Name is that of its object, unless Merge has found a namesake.
	Name string
	// Object is the pool's API object, for events. Its ResourceVersion compares
	// with those that a Scaler returns.
	Object   corev1.ObjectReference
	Replicas int
	Bounds   Bounds
	Offer    pricing.Offer
	// NodeLabels and Taints are what the pool's template gives to new nodes.
	NodeLabels map[string]string
	Taints     []corev1.Taint
	// Paused says why nobody may resize the pool now, or is empty.
	Paused string
	// Rolling is set while the pool's own controller replaces its machines.
	Rolling bool
	// GrowOnly is set if there is no way to choose which machine goes.
	GrowOnly bool
	// Mirror is the ID under which another API may show the same machines, and
	// Ceded is set when that one has authority over them.
	Mirror ID
	Ceded  bool
	// Unsettled is set while a Remove has changes on the pool to finish or put
	// back. If none is running, a Remove of no machines settles them.
	Unsettled bool
	// Machines are sorted by name, and include those being deleted.
	Machines []Machine

	// Labels are those of the pool's own object.
	Labels map[string]string
	// PlatformLabels are what the distribution puts on the pool's nodes unasked.
	PlatformLabels map[string]string
	// Spec is the hardware that the provider spec states beside the instance
	// type. Hints is what annotations claim, which may be stale.
	Spec, Hints Hardware
	// Overrides are the options that the pool's annotations set.
	Overrides Overrides
	// Fingerprint changes with whatever in the template shapes a node.
	Fingerprint string
	// Problems are faults that leave the pool usable. Resolve reports those of
	// managed pools.
	Problems []string
}

// Shrinkable reports whether lowering the replicas can be kept from taking a
// machine that was not meant.
func (d *Declared) Shrinkable() bool { return !d.Rolling && !d.GrowOnly }

// Hardware is what one source says about a machine. What it leaves out is zero.
type Hardware struct {
	pricing.Shape
	DiskMiB int64
	MaxPods int64
	// GPUResource names the GPUs, by default nvidia.com/gpu.
	GPUResource corev1.ResourceName
}

// Bounds limit a pool's size. A pool with a Max of zero is not managed.
type Bounds struct {
	Min, Max int
	// Stock is set when the stock autoscaler sees bounds on this pool too.
	Stock bool
}

// Machine is one member of a pool.
type Machine struct {
	Name       string
	Created    time.Time
	ProviderID string
	// Node is empty until the pool's controllers have linked one.
	Node  string
	Phase Phase
	// Message is the provider's account of a Failed or OutOfStock machine.
	Message string
	// Offer is what the machine was launched as. It differs from the pool's
	// after an edit of the template.
	Offer pricing.Offer
	// Outdated is set when the machine was made from an earlier template.
	Outdated bool
	// Marked is set while a removal that a Scaler began is unfinished.
	Marked bool
	// Remediating is set while a health check is repairing the machine.
	Remediating bool
}

// Phase is how far a machine has come.
type Phase uint8

const (
	// Provisioning machines have no node yet.
	Provisioning Phase = iota
	// Running machines have a node, Ready or not.
	Running
	// OutOfStock machines are being retried because the cloud has no capacity.
	OutOfStock
	// Failed machines will never run, yet count as replicas.
	Failed
	// Deleting machines are on their way out, and no longer count.
	Deleting
)

// Inventory turns the objects of one API into pools. It passes over objects of
// other APIs, and is not safe for concurrent use.
type Inventory interface {
	// Put adds or replaces an object, and reports whether it is of this API.
	Put(runtime.Object) bool
	// Delete forgets an object, and reports whether it is of this API.
	Delete(runtime.Object) bool
	// Pools returns the pools by ID, managed or not. A pool that cannot be read
	// is left out, with one warning that names it.
	Pools() (pools []*Declared, warnings []string)
}

// ErrStale means that a pool is no longer as the plan saw it.
var ErrStale = errors.New("the pool has changed since the plan was made")

// Scaler is the only way in which pools are written to.
type Scaler interface {
	// Resize sets the replicas, and returns the pool's new resource version. It
	// retries conflicts, and fails with ErrStale unless the pool still has from.
	Resize(ctx context.Context, id ID, from, to int) (version string, err error)
	// Remove makes exactly these machines go, and lowers the replicas by as
	// many. It returns once they are being deleted. It may be called again after
	// any failure, by any process, and never takes a second machine for one.
	Remove(ctx context.Context, id ID, machines ...string) error
	// Keep undoes an unfinished Remove. It does nothing to a machine that is
	// already being deleted.
	Keep(ctx context.Context, id ID, machine string) error
}
