package main

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/archscaler/archscaler/nodepools"
)

// market is what Karpenter may buy. It has as few NodePools as the pools' labels
// and taints allow, since Karpenter compares prices only within one. The pools'
// maximums do not bind it.
type market struct {
	nodePools     []*karpv1.NodePool
	instanceTypes map[string][]*cloudprovider.InstanceType
}

// offer adds a pool as one offering of its instance type.
func (m *market) offer(pool *nodepools.Pool) {
	capacityType := karpv1.CapacityTypeOnDemand
	if pool.Offer.Spot {
		capacityType = karpv1.CapacityTypeSpot
	}
	where := map[string]string{corev1.LabelTopologyZone: pool.Offer.Zone, karpv1.CapacityTypeLabelKey: capacityType}
	t := m.instanceType(m.nodePool(pool).Name, pool)
	t.Offerings = append(t.Offerings, &cloudprovider.Offering{
		Requirements: scheduling.NewLabelRequirements(where), Price: pool.Price.Hourly, Available: true,
	})
	for key, value := range where {
		if t.Requirements.Has(key) {
			t.Requirements.Get(key).Insert(value)
		} else {
			t.Requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, value))
		}
	}
}

func (m *market) nodePool(pool *nodepools.Pool) *karpv1.NodePool {
	for _, np := range m.nodePools {
		if t := np.Spec.Template; equality.Semantic.DeepEqual(t.Labels, pool.NodeLabels) && equality.Semantic.DeepEqual(t.Spec.Taints, pool.Template.Taints) {
			return np
		}
	}
	np := &karpv1.NodePool{}
	np.Name = fmt.Sprintf("pool-%d", len(m.nodePools))
	if len(pool.Template.Taints) > 0 {
		// NodePools are tried by name, and a pod that tolerates a taint may not need it.
		np.Name = "tainted-" + np.Name
	}
	np.Spec.Template.Labels, np.Spec.Template.Spec.Taints = pool.NodeLabels, pool.Template.Taints
	np.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"}
	m.nodePools = append(m.nodePools, np)
	slices.SortFunc(m.nodePools, func(a, b *karpv1.NodePool) int { return strings.Compare(a.Name, b.Name) })
	return np
}

func (m *market) instanceType(nodePool string, pool *nodepools.Pool) *cloudprovider.InstanceType {
	for _, t := range m.instanceTypes[nodePool] {
		if t.Name == pool.Offer.InstanceType {
			return t
		}
	}
	node := pool.Template
	t := &cloudprovider.InstanceType{
		Name: pool.Offer.InstanceType,
		Requirements: scheduling.NewLabelRequirements(map[string]string{
			corev1.LabelInstanceTypeStable: pool.Offer.InstanceType,
			corev1.LabelArchStable:         node.Labels[corev1.LabelArchStable],
			corev1.LabelOSStable:           node.Labels[corev1.LabelOSStable],
		}),
		Capacity: node.Capacity,
		Overhead: &cloudprovider.InstanceTypeOverhead{SystemReserved: resources.Subtract(node.Capacity, node.Allocatable)},
	}
	if m.instanceTypes == nil {
		m.instanceTypes = map[string][]*cloudprovider.InstanceType{}
	}
	m.instanceTypes[nodePool] = append(m.instanceTypes[nodePool], t)
	return t
}
