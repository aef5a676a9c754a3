package clusterapi

import (
	"encoding/json"
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Form says how to write a pool.
type Form struct{ Kind, Version, Namespace, Cluster string }

// Convert writes an AWS set of the Machine API as a pool and its
// AWSMachineTemplate, without the set's capacity hints.
func (f Form) Convert(set *machinev1.MachineSet) (template, pool *object, err error) {
	var spec machinev1.AWSMachineProviderConfig
	raw, err := set.Spec.Template.Spec.ProviderSpec.Value.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(raw, &spec)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the provider spec of %s: %w", set.Name, err)
	}
	template = f.object(infrastructureGroup+"/v1beta2", "AWSMachineTemplate", set.Name)
	setField(template, "spec.template.spec.instanceType", spec.InstanceType)
	for _, device := range spec.BlockDevices {
		setField(template, "spec.template.spec.rootVolume.size", *device.EBS.VolumeSize)
	}
	if spec.SpotMarketOptions != nil {
		setField(template, "spec.template.spec.spotMarketOptions", map[string]any{})
	}

	pool = f.object(prefix+f.Version, f.Kind, set.Name)
	pool.SetAnnotations(convertAnnotations(set.Annotations))
	setField(pool, "spec.clusterName", f.Cluster)
	setField(pool, "spec.replicas", int64(ptr.Deref(set.Spec.Replicas, 1)))
	selector := map[string]any{prefix + "cluster-name": f.Cluster, PoolLabel: set.Name}
	if f.Kind != Pool {
		setField(pool, "spec.selector.matchLabels", selector)
	}
	setField(pool, "spec.template.metadata.labels", selector)
	setField(pool, "spec.template.spec", map[string]any{
		"clusterName":       f.Cluster,
		"failureDomain":     spec.Placement.AvailabilityZone,
		"bootstrap":         map[string]any{"dataSecretName": "worker-user-data"},
		"infrastructureRef": f.reference(template),
	})
	describeNodes(pool, set.Spec.Template.Spec)
	return template, pool, nil
}

func (f Form) object(apiVersion, kind, name string) *object {
	o := &object{}
	o.SetAPIVersion(apiVersion)
	o.SetKind(kind)
	o.SetNamespace(f.Namespace)
	o.SetName(name)
	return o
}

func (f Form) reference(template *object) map[string]any {
	ref := map[string]any{"kind": template.GetKind(), "name": template.GetName()}
	if f.Version == "v1beta1" {
		ref["apiVersion"] = template.GetAPIVersion()
	} else {
		ref["apiGroup"] = infrastructureGroup
	}
	return ref
}

func convertAnnotations(all map[string]string) map[string]string {
	converted := map[string]string{}
	for key, value := range all {
		name, stock := strings.CutPrefix(key, "machine.openshift.io/")
		switch {
		case stock && strings.Contains(name, "autoscal"):
			converted[prefix+name] = value
		case !stock && !strings.HasPrefix(key, "capacity."):
			converted[key] = value
		}
	}
	return converted
}

// describeNodes gives the labels that a template cannot pass on to the kubelet,
// and declares them as an administrator must.
func describeNodes(pool *object, spec machinev1.MachineSpec) {
	own, flagged := field[map[string]any](pool, "spec.template.metadata.labels"), labels.Set{}
	for key, value := range spec.Labels {
		if own[key] = value; !reachesNode(key) {
			flagged[key] = value
		}
	}
	if len(flagged) > 0 {
		setField(pool, "spec.template.metadata.annotations", map[string]any{kubeletLabels: flagged.String()})
		pool.SetAnnotations(labels.Merge(pool.GetAnnotations(), labels.Set{"capacity.cluster-autoscaler.kubernetes.io/labels": flagged.String()}))
	}
	var taints []any
	for _, t := range spec.Taints {
		taint := map[string]any{"key": t.Key, "effect": string(t.Effect), "propagation": "Always"}
		if t.Value != "" {
			taint["value"] = t.Value
		}
		taints = append(taints, taint)
	}
	if taints != nil {
		setField(pool, "spec.template.spec.taints", taints)
	}
}
