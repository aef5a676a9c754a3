package nodepools

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/pricing"
)

// evidence is all that is said about the node that a pool would add.
type evidence struct {
	*Declared
	typed      pricing.Shape // what the instance type tells
	node       Learned
	nodeSource Source // empty if no node has been seen
}

// shape returns the architecture and nominal size, and records their sources.
// A node reports less than its nominal size, so there it has the last word.
func (e *evidence) shape(from *Sources) pricing.Shape {
	var shape pricing.Shape
	shape.Arch, from.Arch = e.arch()
	switch {
	case e.Spec.CPU > 0 && e.Spec.MemoryMiB > 0:
		shape.CPU, shape.MemoryMiB, from.Capacity = e.Spec.CPU, e.Spec.MemoryMiB, FromProviderSpec
	case e.typed.CPU > 0:
		shape.CPU, shape.MemoryMiB, from.Capacity = e.typed.CPU, e.typed.MemoryMiB, FromInstanceType
	case e.Hints.CPU > 0 && e.Hints.MemoryMiB > 0 && e.hintsFitNode():
		shape.CPU, shape.MemoryMiB, from.Capacity = e.Hints.CPU, e.Hints.MemoryMiB, FromAnnotation
	default:
		shape.CPU = max(e.node.Capacity.Cpu().Value(), e.node.Allocatable.Cpu().Value())
		shape.MemoryMiB = max(e.node.Capacity.Memory().Value(), e.node.Allocatable.Memory().Value()) / mib
		from.Capacity = e.nodeSource
	}
	shape.GPUs = cmp.Or(e.Spec.GPUs, e.typed.GPUs)
	// A type of known size has just the GPUs that it lists, but a vSphere
	// machine may be given some in ways that its spec does not show.
	if shape.GPUs == 0 && from.Capacity != FromInstanceType {
		shape.GPUs = cmp.Or(e.node.Capacity.Name(gpu, "").Value(), e.Hints.GPUs)
	}
	return shape
}

func (e *evidence) arch() (arch.Set, Source) {
	if a := arch.Of(e.node.Labels[corev1.LabelArchStable]); a != 0 {
		return a, e.nodeSource
	}
	switch {
	case e.Spec.Arch != 0:
		return e.Spec.Arch, FromProviderSpec
	case e.typed.Arch != 0:
		return e.typed.Arch, FromInstanceType
	case e.claimedArch() != 0:
		return e.claimedArch(), FromAnnotation
	}
	return arch.AMD64, FromDefault
}

func (e *evidence) claimedArch() arch.Set {
	return cmp.Or(e.Hints.Arch, arch.Of(e.NodeLabels[corev1.LabelArchStable]))
}

func (e *evidence) hintsFitNode() bool {
	cpus := e.node.Capacity.Cpu().Value()
	return cpus == 0 || cpus == e.Hints.CPU && similar(e.Hints.MemoryMiB, e.node.Capacity.Memory().Value()/mib)
}

// similar allows for the gap between nominal memory and what a kernel sees.
func similar(a, b int64) bool { return 10*min(a, b) >= 9*max(a, b) }

// doubts returns at most one warning on stale claims, and one on a guess.
func (e *evidence) doubts(shape pricing.Shape, from Sources) []string {
	var doubts []string
	if stale := e.staleClaims(shape); len(stale) > 0 {
		doubts = append(doubts, "ignoring stale annotations, labels or status, which say "+strings.Join(stale, "; "))
	}
	// OpenShift runs on vSphere only as amd64.
	if from.Arch == FromDefault && e.Offer.Provider != "vsphere" {
		doubts = append(doubts, fmt.Sprintf(
			"the architecture of instance type %q is unknown, so amd64 is assumed: put %s=<arch> in the annotation %slabels",
			e.Offer.InstanceType, corev1.LabelArchStable, capacityPrefix))
	}
	return doubts
}

func (e *evidence) staleClaims(shape pricing.Shape) []string {
	var stale []string
	if claimed := e.claimedArch(); claimed != 0 && claimed != shape.Arch {
		stale = append(stale, fmt.Sprintf("%s, not %s", claimed, shape.Arch))
	}
	if e.Hints.CPU != 0 && e.Hints.CPU != shape.CPU {
		stale = append(stale, fmt.Sprintf("%d vCPU, not %d", e.Hints.CPU, shape.CPU))
	}
	if e.Hints.MemoryMiB != 0 && !similar(e.Hints.MemoryMiB, shape.MemoryMiB) {
		stale = append(stale, fmt.Sprintf("%d MiB, not %d", e.Hints.MemoryMiB, shape.MemoryMiB))
	}
	if e.Hints.GPUs != 0 && e.Hints.GPUs != shape.GPUs {
		stale = append(stale, fmt.Sprintf("%d GPUs, not %d", e.Hints.GPUs, shape.GPUs))
	}
	if claimed := e.NodeLabels[corev1.LabelTopologyZone]; differs(claimed, zoneLabel(e.Offer)) {
		stale = append(stale, fmt.Sprintf("zone %q, not %q", claimed, zoneLabel(e.Offer)))
	}
	return stale
}
