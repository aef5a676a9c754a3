package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
)

// Positions in every resource vector. Further ones follow for the other
// resources that some class requests.
const (
	CPU = iota // in millicores
	Memory
	Pods
	Ephemeral
	fixedDimensions
)

type dimensions []corev1.ResourceName

func dimensionsOf(classes []*cluster.Class) dimensions {
	dims := dimensions{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage}
	add := func(name corev1.ResourceName) {
		if name != "" && !slices.Contains(dims, name) {
			dims = append(dims, name)
		}
	}
	for _, class := range classes {
		for _, amount := range class.Requests.Other {
			add(amount.Name)
		}
		for _, disk := range class.Volumes.Disks {
			add(disk.Attachment)
		}
	}
	slices.Sort(dims[fixedDimensions:])
	return dims
}

// fill writes r into v.
func (dims dimensions) fill(v []int64, r cluster.Resources) {
	v[CPU], v[Memory], v[Pods], v[Ephemeral] = r.MilliCPU, r.Memory, r.Pods, r.Ephemeral
	for i := fixedDimensions; i < len(dims); i++ {
		v[i], _ = r.Of(dims[i])
	}
}

// room returns what a node's own pods leave of it.
func (dims dimensions) room(node *cluster.Node) []int64 {
	all, used := node.Allocatable, node.Requested
	v := make([]int64, len(dims))
	v[CPU], v[Memory] = all.MilliCPU-used.MilliCPU, all.Memory-used.Memory
	v[Pods], v[Ephemeral] = all.Pods-used.Pods, all.Ephemeral-used.Ephemeral
	for i := fixedDimensions; i < len(dims); i++ {
		total, listed := all.Of(dims[i])
		if _, attachments := cluster.AttachDriver(dims[i]); attachments && !listed {
			total = cluster.Unlimited
		}
		taken, _ := used.Of(dims[i])
		v[i] = total - taken
	}
	return v
}

// Lacking returns the first position at which need exceeds free, or -1. A
// resource that is not asked for is never lacking, even if overcommitted.
func Lacking(free, need []int64) int {
	for i, n := range need {
		if n > 0 && n > free[i] {
			return i
		}
	}
	return -1
}

// Holds returns how many times need goes into free.
func Holds(free, need []int64) int {
	times := int64(math.MaxInt32)
	for i, n := range need {
		if n > 0 {
			times = min(times, free[i]/n)
		}
	}
	return int(max(times, 0))
}
