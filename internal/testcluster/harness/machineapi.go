package harness

// This file holds what the harness does differently on the Machine API.

import (
	"cmp"
	"maps"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
)

const (
	machineSetLabel = "machine.openshift.io/cluster-api-machineset"
	boundsPrefix    = "machine.openshift.io/cluster-api-autoscaler-node-group-"
)

// MachineSet returns the pool as a Machine API object.
func (p Pool) MachineSet() *machinev1.MachineSet {
	annotations := map[string]string{}
	if !p.Unmanaged {
		annotations[boundsPrefix+"min-size"] = strconv.Itoa(p.Min)
		annotations[boundsPrefix+"max-size"] = strconv.Itoa(cmp.Or(p.Max, 10))
	}
	maps.Copy(annotations, p.Annotations)
	selector := map[string]string{"machine.openshift.io/cluster-api-cluster": "test", machineSetLabel: p.Name}
	return &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: testcluster.PoolNamespace, Name: p.Name, Annotations: annotations},
		Spec: machinev1.MachineSetSpec{
			Replicas:     new(int32(p.Replicas)),
			DeletePolicy: p.DeletePolicy,
			Selector:     metav1.LabelSelector{MatchLabels: selector},
			Template: machinev1.MachineTemplateSpec{
				ObjectMeta: machinev1.ObjectMeta{Labels: selector},
				Spec: machinev1.MachineSpec{
					ObjectMeta:   machinev1.ObjectMeta{Labels: p.Labels},
					Taints:       p.Taints,
					ProviderSpec: machinev1.ProviderSpec{Value: &runtime.RawExtension{Object: p.providerSpec()}},
				},
			},
		},
	}
}

func (p Pool) providerSpec() *machinev1.AWSMachineProviderConfig {
	zone := cmp.Or(p.Zone, "us-east-1a")
	spec := &machinev1.AWSMachineProviderConfig{
		TypeMeta:     metav1.TypeMeta{APIVersion: machinev1.GroupVersion.String(), Kind: "AWSMachineProviderConfig"},
		InstanceType: p.Type,
		Placement:    machinev1.Placement{Region: zone[:len(zone)-1], AvailabilityZone: zone},
		BlockDevices: []machinev1.BlockDeviceMappingSpec{{EBS: &machinev1.EBSBlockDeviceSpec{VolumeSize: new(cmp.Or(p.DiskGiB, 120))}}},
	}
	if p.Spot {
		spec.SpotMarketOptions = &machinev1.SpotMarketOptions{}
	}
	return spec
}

// MachineSet reads a pool's object.
func (e *Env) MachineSet(pool string) *machinev1.MachineSet {
	e.t.Helper()
	var set machinev1.MachineSet
	e.Must(e.Client.Get(e.t.Context(), client.ObjectKey{Namespace: testcluster.PoolNamespace, Name: pool}, &set))
	return &set
}
