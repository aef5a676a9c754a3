package machineapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
	"github.com/archscaler/archscaler/pricing"
)

// providerSpec has the fields that we use of every platform's spec. They do not
// clash, and have kept their names across the specs' API versions.
type providerSpec struct {
	// AWS
	InstanceType string `json:"instanceType"`
	Placement    struct {
		Region           string `json:"region"`
		AvailabilityZone string `json:"availabilityZone"`
	} `json:"placement"`
	SpotMarketOptions *struct{} `json:"spotMarketOptions"`
	MarketType        string    `json:"marketType"`
	BlockDevices      []struct {
		DeviceName string `json:"deviceName"`
		EBS        struct {
			VolumeSize uint32 `json:"volumeSize"`
		} `json:"ebs"`
	} `json:"blockDevices"`

	// Azure
	VMSize        string    `json:"vmSize"`
	Location      string    `json:"location"`
	Zone          string    `json:"zone"` // GCP too
	SpotVMOptions *struct{} `json:"spotVMOptions"`
	OSDisk        struct {
		DiskSizeGB uint32 `json:"diskSizeGB"`
	} `json:"osDisk"`

	// GCP
	MachineType       string `json:"machineType"`
	Region            string `json:"region"`
	Preemptible       bool   `json:"preemptible"`
	ProvisioningModel string `json:"provisioningModel"`
	Disks             []struct {
		Boot   bool   `json:"boot"`
		SizeGB uint32 `json:"sizeGb"`
	} `json:"disks"`
	GPUs []struct {
		Count uint16 `json:"count"`
	} `json:"gpus"`

	// vSphere
	NumCPUs   uint16 `json:"numCPUs"`
	MemoryMiB uint32 `json:"memoryMiB"`
	DiskGiB   uint32 `json:"diskGiB"`
}

// launch is what a provider spec asks its platform for. It is zero for other
// platforms, whose pools are sized by their annotations or their nodes.
type launch struct {
	offer    pricing.Offer
	hardware nodepools.Hardware
}

func readLaunch(spec machinev1.ProviderSpec) (launch, error) {
	if spec.Value == nil {
		return launch{}, nil
	}
	raw, err := spec.Value.MarshalJSON()
	if err != nil {
		return launch{}, fmt.Errorf("providerSpec.value: %w", err)
	}
	var p providerSpec
	err = json.Unmarshal(raw, &p)
	// Decoding goes on past a mistyped field, and a placeholder explains more.
	if unrendered := p.checkRendered(); unrendered != nil {
		return launch{}, unrendered
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return launch{}, fmt.Errorf("%s cannot be this %s", strings.TrimSuffix("providerSpec.value."+mismatch.Field, "."), mismatch.Value)
	}
	if err != nil {
		return launch{}, fmt.Errorf("providerSpec.value: %w", err)
	}
	return p.launch(), nil
}

func (p *providerSpec) checkRendered() error {
	for _, f := range [][2]string{{"instanceType", p.InstanceType}, {"vmSize", p.VMSize}, {"machineType", p.MachineType}} {
		if strings.ContainsAny(f[1], "${}<>%") {
			return fmt.Errorf("providerSpec.value.%s is the unrendered placeholder %q", f[0], f[1])
		}
	}
	return nil
}

func (p *providerSpec) launch() launch {
	var l launch
	var diskGiB uint32
	switch {
	case p.InstanceType != "":
		l.offer = pricing.Offer{
			Provider: "aws", InstanceType: p.InstanceType, Region: p.Placement.Region, Zone: p.Placement.AvailabilityZone,
			Spot: p.SpotMarketOptions != nil || p.MarketType == "Spot",
		}
		for _, device := range p.BlockDevices {
			if device.DeviceName == "" {
				diskGiB = cmp.Or(diskGiB, device.EBS.VolumeSize)
			}
		}
	case p.VMSize != "":
		l.offer = pricing.Offer{Provider: "azure", InstanceType: p.VMSize, Region: p.Location, Zone: p.Zone, Spot: p.SpotVMOptions != nil}
		diskGiB = p.OSDisk.DiskSizeGB
	case p.MachineType != "":
		l.offer = pricing.Offer{
			Provider: "gcp", InstanceType: p.MachineType, Region: p.Region, Zone: p.Zone,
			Spot: p.Preemptible || p.ProvisioningModel == "Spot",
		}
		for _, disk := range p.Disks {
			if disk.Boot {
				diskGiB = cmp.Or(diskGiB, disk.SizeGB)
			}
		}
		for _, gpus := range p.GPUs {
			l.hardware.GPUs += int64(gpus.Count)
		}
	case p.NumCPUs > 0:
		l.offer.Provider = "vsphere"
		l.hardware.CPU, l.hardware.MemoryMiB, diskGiB = int64(p.NumCPUs), int64(p.MemoryMiB), p.DiskGiB
	}
	l.hardware.DiskMiB = int64(diskGiB) << 10
	return l
}

// fingerprint sums up what shapes a node. It leaves out the rest of the provider
// spec, which webhooks fill in on a Machine but not always on its set. It is
// stored, so its input must not change with the layout of a Go type.
func fingerprint(l launch, spec *machinev1.MachineSpec) string {
	o, h := l.offer, l.hardware
	text := fmt.Appendf(nil, "%q %q %q %t %d %d %d %d", o.InstanceType, o.Region, o.Zone, o.Spot, h.CPU, h.MemoryMiB, h.GPUs, h.DiskMiB)
	labels := maps.Clone(spec.Labels)
	// Providers add these, as on spot machines.
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, stockPrefix) })
	return scaling.Fingerprint(text, labels, spec.Taints)
}
