package nodepools

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/pricing"
)

// Pool is a managed pool with everything resolved that planning needs.
type Pool struct {
	*Declared
	Template Template
	Price    pricing.Price
	Options  Options
	// MachinePrices has the price of each machine, in the order of Machines.
	MachinePrices []pricing.Price
}

// Template is the node that a pool would add.
type Template struct {
	Arch arch.Set
	// Labels has all that a new node would carry, but for its hostname.
	Labels map[string]string
	// Taints leaves out those that a node sheds while it starts.
	Taints []corev1.Taint
	// Capacity is the nominal size; Allocatable is what pods can request,
	// DaemonSets included.
	Capacity, Allocatable corev1.ResourceList
	// AttachLimits is the number of volumes that each CSI driver can attach.
	AttachLimits map[string]int64
}

// Options are a pool's settings. Every field has a value.
type Options struct {
	Weight   float64
	Priority int
	// Paused is set by the administrator's annotation.
	Paused               bool
	MaxNodeProvisionTime time.Duration

	ScaleDown               bool
	Consolidate             bool
	UnneededTime            time.Duration
	UnreadyTime             time.Duration
	UtilizationThreshold    float64
	GPUUtilizationThreshold float64
}
