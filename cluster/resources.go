package cluster

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Unlimited is more than any node has, yet thousands of it add up without
// overflow. Larger quantities are cut to it.
const Unlimited = 1 << 50

// attachPrefix makes a CSI driver's attach limit a resource like any other.
const attachPrefix = "attachable-volumes-csi-"

// Resources is a resource list as integers.
type Resources struct {
	MilliCPU, Memory, Ephemeral, Pods int64
	// Other holds extended resources, huge pages and volume attachments, by name.
	Other []Amount
}

// Amount is a quantity of one resource.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// ResourcesOf converts a resource list.
func ResourcesOf(list corev1.ResourceList) Resources {
	var r Resources
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			r.MilliCPU = scaled(quantity, resource.Milli)
		case corev1.ResourceMemory:
			r.Memory = scaled(quantity, 0)
		case corev1.ResourceEphemeralStorage:
			r.Ephemeral = scaled(quantity, 0)
		case corev1.ResourcePods:
			r.Pods = scaled(quantity, 0)
		default:
			if value := scaled(quantity, 0); value > 0 {
				r.addOther(name, value)
			}
		}
	}
	return r
}

func scaled(q resource.Quantity, scale resource.Scale) int64 {
	if q.AsApproximateFloat64() >= Unlimited {
		return Unlimited
	}
	return min(max(q.ScaledValue(scale), 0), Unlimited)
}

// Of returns the amount of a resource in Other, and whether it is listed.
func (r Resources) Of(name corev1.ResourceName) (int64, bool) {
	for _, amount := range r.Other {
		if amount.Name == name {
			return amount.Value, true
		}
	}
	return 0, false
}

// GPUs counts the GPUs of all vendors.
func (r Resources) GPUs() int64 {
	var total int64
	for _, amount := range r.Other {
		if strings.HasSuffix(string(amount.Name), "/gpu") {
			total += amount.Value
		}
	}
	return total
}

// Add adds n times s. Other must not be shared with another value.
func (r *Resources) Add(s Resources, n int) {
	times := int64(n)
	r.MilliCPU += s.MilliCPU * times
	r.Memory += s.Memory * times
	r.Ephemeral += s.Ephemeral * times
	r.Pods += s.Pods * times
	for _, amount := range s.Other {
		r.addOther(amount.Name, amount.Value*times)
	}
}

func (r *Resources) addOther(name corev1.ResourceName, value int64) {
	i, found := slices.BinarySearchFunc(r.Other, name, func(a Amount, name corev1.ResourceName) int {
		return cmp.Compare(a.Name, name)
	})
	if !found {
		r.Other = slices.Insert(r.Other, i, Amount{Name: name})
	}
	r.Other[i].Value += value
}

// AttachDriver returns the CSI driver whose attachments the resource counts.
// A node that states no such limit has none.
func AttachDriver(name corev1.ResourceName) (driver string, ok bool) {
	return strings.CutPrefix(string(name), attachPrefix)
}

func attachments(driver string) corev1.ResourceName {
	return corev1.ResourceName(attachPrefix + driver)
}
