package grpcserver

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// poolsOf returns the pool of each option. The autoscaler's template node stands
// in for a pool that we do not know, or whose size we do not.
func (t *Terms) poolsOf(r *request) ([]*nodepools.Pool, error) {
	known := make(map[nodepools.ID]*nodepools.Declared, len(t.Pools))
	for _, d := range t.Pools {
		// The autoscaler has one name for the MachineSets of both APIs.
		known[nodepools.ID(path.Join(d.Object.Kind, d.Object.Namespace, d.Object.Name))] = d
		known[d.ID] = d
	}
	settings := t.Settings
	settings.AllPools = true
	pools := make([]*nodepools.Pool, len(r.options))
	for i, o := range r.options {
		var node corev1.Node
		if err := node.Unmarshal(r.nodes[o.id]); err != nil {
			return nil, fmt.Errorf("read the template node of %q: %w", o.id, err)
		}
		d := declaredBy(o.id, &node)
		if pool := known[d.ID]; pool != nil {
			hints := d.Hints
			d, d.Machines = *pool, nil
			if d.Hints.CPU == 0 || d.Hints.MemoryMiB == 0 {
				d.Hints = hints
			}
		}
		resolved, _, _ := nodepools.Resolve([]*nodepools.Declared{&d}, settings, t.Catalog, nodepools.Seen{})
		if len(resolved) == 0 {
			return nil, fmt.Errorf("the size of a node of %q is unknown", o.id)
		}
		pools[i] = resolved[0]
	}
	return pools, nil
}

func declaredBy(id string, node *corev1.Node) nodepools.Declared {
	capacity, labels := cluster.ResourcesOf(node.Status.Capacity), node.Labels
	offer := pricing.Offer{
		InstanceType: labels[corev1.LabelInstanceTypeStable], Region: labels[corev1.LabelTopologyRegion],
		Zone: labels[corev1.LabelTopologyZone], Spot: isSpot(labels),
	}
	// A template of a group with no node has no provider ID.
	switch scheme, _, _ := strings.Cut(node.Spec.ProviderID, ":"); scheme {
	case "azure":
		offer.Provider = "azure"
	case "gce":
		offer.Provider = "gcp"
	default:
		offer.Provider = "aws"
	}
	if labels[corev1.LabelOSStable] == string(corev1.Windows) {
		offer.OS = pricing.Windows
	}
	shape := pricing.Shape{Arch: arch.Of(labels[corev1.LabelArchStable]), CPU: capacity.MilliCPU / 1000, MemoryMiB: capacity.Memory >> 20, GPUs: capacity.GPUs()}
	return nodepools.Declared{ID: nodepools.ID(id), Name: path.Base(id), Offer: offer, NodeLabels: labels, Hints: nodepools.Hardware{Shape: shape}}
}

var spotLabels = [][2]string{
	{"machine.openshift.io/interruptible-instance", ""},
	{"cluster.x-k8s.io/interruptible", ""},
	{"eks.amazonaws.com/capacityType", "SPOT"},
}

func isSpot(labels map[string]string) bool {
	return slices.ContainsFunc(spotLabels, func(label [2]string) bool {
		value, set := labels[label[0]]
		return set && value == label[1]
	})
}
