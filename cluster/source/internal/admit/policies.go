// Package admit fills in what the API server would when an object is created:
// defaults, and the effects of the cluster's policy objects.
package admit

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Policies are the objects that bear on admission.
type Policies struct {
	priorities    map[string]*schedulingv1.PriorityClass
	runtimes      map[string]*nodev1.RuntimeClass
	limitRanges   map[string]map[string]*corev1.LimitRange // by namespace and name
	nodeSelectors map[string]string                        // by namespace
	defaultStores map[string]*storagev1.StorageClass
}

// NewPolicies returns the policies of an empty cluster.
func NewPolicies() *Policies {
	return &Policies{
		priorities: map[string]*schedulingv1.PriorityClass{
			"system-cluster-critical": {Value: 2_000_000_000},
			"system-node-critical":    {Value: 2_000_001_000},
		},
		runtimes:      map[string]*nodev1.RuntimeClass{},
		limitRanges:   map[string]map[string]*corev1.LimitRange{},
		nodeSelectors: map[string]string{},
		defaultStores: map[string]*storagev1.StorageClass{},
	}
}

// Put records obj if it is a policy, and reports whether pods may be admitted
// differently now.
func (p *Policies) Put(obj runtime.Object) bool { return p.set(obj, true) }

// Delete is the opposite of Put.
func (p *Policies) Delete(obj runtime.Object) bool { return p.set(obj, false) }

func (p *Policies) set(obj runtime.Object, present bool) bool {
	switch o := obj.(type) {
	case *schedulingv1.PriorityClass:
		return update(p.priorities, o.Name, o, present)
	case *nodev1.RuntimeClass:
		return update(p.runtimes, o.Name, o, present)
	case *corev1.LimitRange:
		if p.limitRanges[o.Namespace] == nil {
			p.limitRanges[o.Namespace] = map[string]*corev1.LimitRange{}
		}
		changed := update(p.limitRanges[o.Namespace], o.Name, o, present)
		if len(p.limitRanges[o.Namespace]) == 0 {
			delete(p.limitRanges, o.Namespace)
		}
		return changed
	case *corev1.Namespace:
		selector := o.Annotations["openshift.io/node-selector"]
		return update(p.nodeSelectors, o.Name, selector, present && selector != "")
	case *storagev1.StorageClass:
		isDefault := o.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			o.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		update(p.defaultStores, o.Name, o, present && isDefault)
	}
	return false
}

func update[V comparable](m map[string]V, key string, value V, present bool) (changed bool) {
	old := m[key]
	if present {
		m[key] = value
	} else {
		delete(m, key)
	}
	return m[key] != old
}

// Claim gives a new claim the default storage class: of several, the newest.
func (p *Policies) Claim(claim *corev1.PersistentVolumeClaim) {
	_, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if annotated || claim.Spec.StorageClassName != nil || len(p.defaultStores) == 0 {
		return
	}
	class := slices.MinFunc(slices.Collect(maps.Values(p.defaultStores)), func(a, b *storagev1.StorageClass) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	claim.Spec.StorageClassName = &class.Name
}

// defaultPriority returns the global default: of several, the lowest.
func (p *Policies) defaultPriority() *schedulingv1.PriorityClass {
	var lowest *schedulingv1.PriorityClass
	for _, class := range p.priorities {
		if class.GlobalDefault && (lowest == nil || cmp.Or(cmp.Compare(class.Value, lowest.Value), cmp.Compare(class.Name, lowest.Name)) < 0) {
			lowest = class
		}
	}
	return lowest
}
