package nodepools

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/pricing"
)

const (
	gpu corev1.ResourceName = "nvidia.com/gpu"

	// OpenShift's defaults for a worker.
	defaultMaxPods = 250
	defaultDiskMiB = 120 << 10

	ebsDriver = "ebs.csi.aws.com"
	// ebsAttachLimit is what most Nitro types have left for volumes, of the 28
	// attachments that disks and network interfaces share.
	ebsAttachLimit = 25
)

// csiZoneLabels are the labels by which each cloud's disks select a zone.
var csiZoneLabels = map[string]string{
	"aws":   "topology.ebs.csi.aws.com/zone",
	"azure": "topology.disk.csi.azure.com/zone",
	"gcp":   "topology.gke.io/zone",
}

func (e *evidence) template(shape pricing.Shape, s Settings) Template {
	t := Template{
		Arch:         shape.Arch,
		Labels:       e.labels(shape.Arch),
		Taints:       lastingTaints(e.Taints, s.StartupTaints),
		Capacity:     e.capacity(shape),
		AttachLimits: e.node.AttachLimits,
	}
	t.Allocatable = allocatable(t.Capacity, s.Reserved)
	if e.node.partitionsGPUs() {
		delete(t.Allocatable, gpu)
	}
	maps.Copy(t.Allocatable, e.node.Allocatable)
	for name, amount := range e.node.Allocatable {
		if _, ok := t.Capacity[name]; !ok {
			t.Capacity[name] = amount
		}
	}
	if t.AttachLimits == nil && e.Offer.Provider == "aws" {
		t.AttachLimits = map[string]int64{ebsDriver: ebsAttachLimit}
	}
	return t
}

// partitionsGPUs reports whether nodes offer their GPUs under other names, as
// with MIG or time slicing.
func (l Learned) partitionsGPUs() bool {
	for name := range l.Allocatable {
		if strings.HasPrefix(string(name), "nvidia.com/mig-") || name == gpu+".shared" {
			return true
		}
	}
	return false
}

func (e *evidence) capacity(shape pricing.Shape) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:              count(shape.CPU),
		corev1.ResourceMemory:           byteSize(shape.MemoryMiB * mib),
		corev1.ResourceEphemeralStorage: byteSize(cmp.Or(e.Spec.DiskMiB, e.Hints.DiskMiB, defaultDiskMiB) * mib),
		corev1.ResourcePods:             count(cmp.Or(e.Hints.MaxPods, defaultMaxPods)),
	}
	if shape.GPUs > 0 {
		list[cmp.Or(e.Hints.GPUResource, gpu)] = count(shape.GPUs)
	}
	return list
}

// allocatable estimates what pods could request on a node of this nominal size.
func allocatable(capacity corev1.ResourceList, r Reserved) corev1.ResourceList {
	cpus := capacity.Cpu().Value()
	// Firmware and the kernel take about 5% before the kubelet counts.
	visible := capacity.Memory().Value() / mib * 95 / 100 * mib
	milliCPU, memory := r.on(cpus, visible)
	// Boot partitions take up to 1Gi, eviction starts at 10% free, and the
	// system reserves 1Gi.
	disk := (capacity.StorageEphemeral().Value()-gib)/10*9 - gib

	list := maps.Clone(capacity)
	list[corev1.ResourceCPU] = *resource.NewMilliQuantity(max(0, cpus*1000-milliCPU), resource.DecimalSI)
	list[corev1.ResourceMemory] = byteSize(max(0, visible-memory-evictionMemory))
	list[corev1.ResourceEphemeralStorage] = byteSize(max(0, disk/mib*mib))
	return list
}

func count(n int64) resource.Quantity    { return *resource.NewQuantity(n, resource.DecimalSI) }
func byteSize(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }

// labels lays facts of the cloud over declared labels, which may have been
// copied from another pool. Where a real node has such a fact, it is right.
func (e *evidence) labels(a arch.Set) map[string]string {
	labels := make(map[string]string, 16+max(len(e.node.Labels), len(e.NodeLabels)))
	maps.Copy(labels, e.PlatformLabels)
	maps.Copy(labels, e.node.Labels)
	maps.Copy(labels, e.NodeLabels)
	delete(labels, corev1.LabelHostname)
	set := func(value string, keys ...string) {
		for _, key := range keys {
			if key != "" && value != "" {
				labels[key] = cmp.Or(e.node.Labels[key], value)
			}
		}
	}
	set(a.String(), corev1.LabelArchStable, "beta.kubernetes.io/arch")
	set(cmp.Or(labels[corev1.LabelOSStable], "linux"), corev1.LabelOSStable, "beta.kubernetes.io/os")
	set(e.Offer.InstanceType, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType)
	set(cmp.Or(e.Offer.Region, labels[corev1.LabelTopologyRegion]), corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion)
	set(cmp.Or(zoneLabel(e.Offer), labels[corev1.LabelTopologyZone]),
		corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, csiZoneLabels[e.Offer.Provider])
	return labels
}

// zoneLabel returns the zone as nodes spell it. Azure numbers its zones.
func zoneLabel(o pricing.Offer) string {
	if o.Provider == "azure" && o.Zone != "" && o.Region != "" {
		return strings.ToLower(o.Region) + "-" + o.Zone
	}
	return o.Zone
}
