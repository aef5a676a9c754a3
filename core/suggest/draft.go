package suggest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

const (
	setLabel         = "machine.openshift.io/cluster-api-machineset"
	capacityPrefix   = "capacity.cluster-autoscaler.kubernetes.io/"
	labelsAnnotation = capacityPrefix + "labels"
	minAnnotation    = "archscaler.io/min-size"
	maxAnnotation    = "archscaler.io/max-size"
)

// keptAnnotations are the prefixes of those that hold for any instance type.
var keptAnnotations = []string{
	"archscaler.io/weight", "archscaler.io/priority", "archscaler.io/scale-down", "archscaler.io/consolidation",
	"machine.openshift.io/autoscaling-options-", "machine.openshift.io/maxPods",
	capacityPrefix + "maxPods", capacityPrefix + "taints", capacityPrefix + "ephemeral-disk",
}

var (
	archLabels = []string{corev1.LabelArchStable, "beta." + corev1.LabelArchStable}
	typeLabels = []string{corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}
)

func isHardwareLabel(key string) bool {
	return slices.Contains(archLabels, key) || slices.Contains(typeLabels, key)
}

// draft is a MachineSet that does not exist yet.
type draft struct {
	model *nodepools.Pool
	set   *machinev1.MachineSet
	// declared is the set as the planner reads it, or nil if it cannot.
	declared *nodepools.Declared
	// lacksImage is set if the boot image is a stand-in.
	lacksImage bool
}

// providerSpec is kept as it is written, with the fields that no Go type knows.
type providerSpec map[string]json.RawMessage

func providerSpecOf(set *machinev1.MachineSet) (spec providerSpec, _ error) {
	text, err := set.Spec.Template.Spec.ProviderSpec.Value.MarshalJSON()
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &spec)
	return spec, err
}

// imageKey is what a boot image is specific to.
type imageKey struct {
	arch   arch.Set
	region string
	os     string
}

func imageKeyOf(pool *nodepools.Pool, a arch.Set) imageKey {
	return imageKey{a, pool.Offer.Region, string(pool.Offer.OS)}
}

// imageStandIn is no placeholder that the file reader would refuse, and no AMI
// that EC2 would launch.
func imageStandIn(a arch.Set) string { return "REPLACE-WITH-" + strings.ToUpper(a.String()) + "-AMI" }

type drafter struct {
	sets   *MachineSets
	taken  map[string]bool
	images map[imageKey]json.RawMessage
}

// newDrafter collects the boot images of all pools, managed or not.
func (s *search) newDrafter() *drafter {
	d := &drafter{sets: s.MachineSets, taken: map[string]bool{}, images: map[imageKey]json.RawMessage{}}
	for name := range s.MachineSets.sets {
		d.taken[name.Name] = true
	}
	settings := s.Config.PoolSettings()
	settings.AllPools = true
	pools, _, _ := nodepools.Resolve(s.Snapshot.Pools, settings, s.Catalog, nodepools.Seen{Node: func(string) *corev1.Node { return nil }})
	for _, pool := range pools {
		d.taken[pool.Name] = true
		if set := d.sets.of(pool); set != nil && pool.Offer.Provider == "aws" && pool.Sources.Arch != nodepools.FromDefault {
			if spec, err := providerSpecOf(set); err == nil && spec["ami"] != nil {
				d.images[imageKeyOf(pool, pool.Template.Arch)] = spec["ami"]
			}
		}
	}
	return d
}

func (dr *drafter) draft(model *nodepools.Pool, instanceType string, a arch.Set) (*draft, error) {
	from := dr.sets.of(model)
	d := &draft{model: model, set: &machinev1.MachineSet{
		TypeMeta: metav1.TypeMeta{APIVersion: machinev1.GroupVersion.String(), Kind: "MachineSet"},
		ObjectMeta: metav1.ObjectMeta{
			Name: dr.name(model, instanceType, a), Namespace: from.Namespace,
			Labels: maps.Clone(from.Labels), Annotations: annotationsFor(from, instanceType, a),
		},
		Spec: *from.Spec.DeepCopy(),
	}}
	// Whatever deploys the model would prune a set that it takes for its own.
	maps.DeleteFunc(d.set.Labels, func(key, _ string) bool {
		return key == setLabel || strings.HasPrefix(key, "app.kubernetes.io/") || strings.Contains(key, "hive.openshift.io/")
	})
	spec := &d.set.Spec
	spec.Replicas = ptr.To[int32](0)
	own := labels.Set{setLabel: d.set.Name}
	spec.Selector.MatchLabels, spec.Template.Labels = labels.Merge(spec.Selector.MatchLabels, own), labels.Merge(spec.Template.Labels, own)
	spec.Selector.MatchExpressions = nil
	for _, set := range []map[string]string{d.set.Labels, spec.Selector.MatchLabels, spec.Template.Labels, spec.Template.Spec.Labels} {
		relabel(set, instanceType, a)
	}
	if err := dr.retype(d, instanceType, a); err != nil {
		return nil, err
	}
	d.setMax(minMaxSize)
	return d, nil
}

func (dr *drafter) retype(d *draft, instanceType string, a arch.Set) error {
	spec, err := providerSpecOf(d.set)
	if err != nil {
		return err
	}
	spec["instanceType"], _ = json.Marshal(instanceType) // a string never fails
	// A reservation, a bid and processor options are for one type.
	delete(spec, "capacityReservationId")
	delete(spec, "cpuOptions")
	if d.model.Offer.Spot {
		spec["spotMarketOptions"] = json.RawMessage("{}")
	} else {
		delete(spec, "marketType")
	}
	if a != d.model.Template.Arch {
		if spec["ami"] = dr.images[imageKeyOf(d.model, a)]; spec["ami"] == nil {
			spec["ami"] = json.RawMessage(`{"id":"` + imageStandIn(a) + `"}`)
		}
	}
	d.lacksImage = strings.Contains(string(spec["ami"]), imageStandIn(a))
	text, err := json.Marshal(spec)
	d.set.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: text}
	return err
}

// setMax gives bounds that the stock autoscaler does not see, and reads the set anew.
func (d *draft) setMax(size int) {
	d.set.Annotations[minAnnotation], d.set.Annotations[maxAnnotation] = "0", strconv.Itoa(size)
	inventory := machineapi.NewInventory()
	inventory.Put(d.set)
	if pools, _ := inventory.Pools(); len(pools) > 0 {
		d.declared = pools[0]
	}
}

// name keeps as much of the model's as is true, since rules match on names.
func (dr *drafter) name(model *nodepools.Pool, instanceType string, a arch.Set) string {
	slug := func(instanceType string) string { return strings.ReplaceAll(instanceType, ".", "-") }
	stem := model.Name
	if a == arch.ARM64 {
		stem = strings.NewReplacer("amd64", "arm64", "x86-64", "arm64", "x86", "arm64").Replace(stem)
	} else {
		stem = strings.NewReplacer("arm64", "amd64", "aarch64", "amd64").Replace(stem)
	}
	head, tail, found := strings.Cut(strings.ReplaceAll(stem, ".", "-"), slug(model.Offer.InstanceType))
	if !found {
		head += "-"
	}
	for n := 1; ; n++ {
		rest := slug(instanceType) + tail
		if n > 1 {
			rest += "-" + strconv.Itoa(n)
		}
		// The name is also a label's value. Its end tells pools apart, so the start gives way.
		name := head + rest
		name = strings.TrimLeft(name[max(0, len(name)-validation.LabelValueMaxLength):], "-")
		if !dr.taken[name] {
			dr.taken[name] = true
			return name
		}
	}
}

func annotationsFor(from *machinev1.MachineSet, instanceType string, a arch.Set) map[string]string {
	kept := map[string]string{}
	for key, value := range from.Annotations {
		if slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			kept[key] = value
		}
	}
	declared := labels.Set{corev1.LabelArchStable: ""}
	for _, item := range strings.Fields(strings.ReplaceAll(from.Annotations[labelsAnnotation], ",", " ")) {
		if key, value, ok := strings.Cut(item, "="); ok {
			declared[key] = value
		}
	}
	relabel(declared, instanceType, a)
	kept[labelsAnnotation] = declared.String()
	return kept
}

func relabel(set map[string]string, instanceType string, a arch.Set) {
	for key := range set {
		if slices.Contains(archLabels, key) {
			set[key] = a.String()
		} else if slices.Contains(typeLabels, key) {
			set[key] = instanceType
		}
	}
}

func manifestOf(set *machinev1.MachineSet) (string, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(set)
	if err != nil {
		return "", err
	}
	unstructured.RemoveNestedField(fields, "status")
	text, err := yaml.Marshal(fields)
	return string(text), err
}
