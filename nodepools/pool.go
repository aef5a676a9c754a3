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
	Sources       Sources
}

// Source says, in words for the user, where a value came from.
type Source string

// Sources of values. A pool rule is named by its place, as in "pools[2]".
const (
	FromDefault          Source = "default"
	FromConfig           Source = "config"
	FromNodeRole         Source = "infra or storage role"
	FromPriorityExpander Source = "priority expander"
	FromAnnotation       Source = "annotation"
	FromInstanceType     Source = "instance type"
	FromProviderSpec     Source = "provider spec"
	FromProvider         Source = "provider"
	FromNode             Source = "node"
	FromRememberedNode   Source = "remembered node"
)

// Sources record where a pool's template, price and options came from.
type Sources struct {
	Arch, Capacity, Allocatable Source
	Price                       Source

	Weight, Priority, Paused, MaxNodeProvisionTime    Source
	ScaleDown, Consolidate, UnneededTime, UnreadyTime Source
	UtilizationThreshold, GPUUtilizationThreshold     Source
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
