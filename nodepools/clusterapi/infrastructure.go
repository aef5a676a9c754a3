package clusterapi

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

const (
	awsTemplateKind = "AWSMachineTemplate"
	awsPoolKind     = "AWSMachinePool"
)

// infrastructure is any object of a provider. Its status follows Cluster API's
// contract; its spec is read only if it is one of AWS.
type infrastructure struct {
	Spec struct {
		Region   string `json:"region"`
		Template struct {
			Spec awsInstance `json:"spec"`
		} `json:"template"`
		LaunchTemplate    awsInstance `json:"awsLaunchTemplate"`
		AvailabilityZones []string    `json:"availabilityZones"`
	} `json:"spec"`
	Status struct {
		Capacity corev1.ResourceList `json:"capacity"`
		NodeInfo struct {
			Architecture    string `json:"architecture"`
			OperatingSystem string `json:"operatingSystem"`
		} `json:"nodeInfo"`
		// MachineKind is set on a pool whose instances get Machines.
		MachineKind string `json:"infrastructureMachineKind"`
	} `json:"status"`

	err error
}

type awsInstance struct {
	InstanceType      string    `json:"instanceType"`
	SpotMarketOptions *struct{} `json:"spotMarketOptions"`
	MarketType        string    `json:"marketType"`
	RootVolume        struct {
		Size uint32 `json:"size"`
	} `json:"rootVolume"`
}

func isAWS(kind string) bool { return kind == awsTemplateKind || kind == awsPoolKind }

// awsRegion matches the region with which a zone's name begins.
var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+`)

// launch returns what the machines of a pool or a set are launched as. It is
// zero for other providers, whose failure domains need not even be zones.
func (inv *Inventory) launch(k key, s *scalable) (pricing.Offer, nodepools.Hardware) {
	ref := s.blueprint().InfrastructureRef
	infra := inv.infrastructure[k.beside(ref)]
	if infra == nil || !isAWS(ref.Kind) {
		return pricing.Offer{}, nodepools.Hardware{}
	}
	instance := cmp.Or(infra.Spec.Template.Spec, infra.Spec.LaunchTemplate)
	zone := cmp.Or(s.blueprint().FailureDomain, sole(infra.Spec.AvailabilityZones), sole(s.Spec.FailureDomains))
	return pricing.Offer{
		Provider:     "aws",
		InstanceType: instance.InstanceType,
		Region:       cmp.Or(awsRegion.FindString(zone), inv.regionOf(k, s)),
		Zone:         zone,
		Spot:         instance.SpotMarketOptions != nil || instance.MarketType == "Spot",
	}, nodepools.Hardware{DiskMiB: int64(instance.RootVolume.Size) << 10}
}

func sole(zones []string) string {
	if len(zones) != 1 {
		return ""
	}
	return zones[0]
}

func (inv *Inventory) clusterOf(k key, s *scalable) *cluster {
	return cmp.Or(inv.clusters[k.beside(reference{"Cluster", s.Spec.ClusterName})], &cluster{})
}

// regionOf asks the AWSCluster or, on EKS, the control plane.
func (inv *Inventory) regionOf(k key, s *scalable) string {
	spec := inv.clusterOf(k, s).Spec
	for _, ref := range []reference{spec.InfrastructureRef, spec.ControlPlaneRef} {
		if infra := inv.infrastructure[k.beside(ref)]; infra != nil && infra.Spec.Region != "" {
			return infra.Spec.Region
		}
	}
	return ""
}

// complete fills in from the status what the annotations leave out.
func (infra *infrastructure) complete(hints *nodepools.Hardware) {
	capacity := infra.Status.Capacity
	amount := func(name corev1.ResourceName) int64 { return max(0, capacity.Name(name, "").Value()) }
	hints.Arch = cmp.Or(hints.Arch, arch.Of(infra.Status.NodeInfo.Architecture))
	hints.CPU = cmp.Or(hints.CPU, amount(corev1.ResourceCPU))
	hints.MemoryMiB = cmp.Or(hints.MemoryMiB, amount(corev1.ResourceMemory)>>20)
	hints.DiskMiB = cmp.Or(hints.DiskMiB, amount(corev1.ResourceEphemeralStorage)>>20)
	hints.MaxPods = cmp.Or(hints.MaxPods, amount(corev1.ResourcePods))
	for _, name := range []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"} {
		if hints.GPUs == 0 && amount(name) > 0 {
			hints.GPUs, hints.GPUResource = amount(name), name
		}
	}
}
