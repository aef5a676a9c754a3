package machineapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/annotations"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
	"github.com/archscaler/archscaler/pricing"
)

const (
	stockMinKey = stockPrefix + "cluster-api-autoscaler-node-group-min-size"
	stockMaxKey = stockPrefix + "cluster-api-autoscaler-node-group-max-size"
)

// machineSet is what the inventory keeps of a MachineSet.
type machineSet struct {
	// pool lacks its bounds and machines, which other objects bear on.
	pool        nodepools.Declared
	err         error
	annotations map[string]string
	selector    labels.Selector

	// built and warning are the last result of build, or both zero.
	built   *nodepools.Declared
	warning string
}

func readMachineSet(ms *machinev1.MachineSet) *machineSet {
	key, spec := keyOf(ms), &ms.Spec.Template.Spec
	l, err := readLaunch(spec.ProviderSpec)
	l.offer.OS = osOf(ms.Spec.Template.Labels)
	selector, selectorErr := selectorOf(ms)
	set := &machineSet{annotations: ms.Annotations, selector: selector, err: cmp.Or(err, selectorErr)}
	set.pool = nodepools.Declared{
		ID:   nodepools.ID(kind + "/" + key.String()),
		Name: ms.Name,
		Object: corev1.ObjectReference{
			APIVersion: machinev1.GroupVersion.String(), Kind: kind,
			Namespace: key.Namespace, Name: ms.Name, UID: ms.UID, ResourceVersion: ms.ResourceVersion,
		},
		Replicas:       replicas(ms),
		Offer:          l.offer,
		Spec:           l.hardware,
		Labels:         ms.Labels,
		NodeLabels:     maps.Clone(spec.Labels),
		PlatformLabels: platformLabels(ms, l.offer.Spot),
		Taints:         slices.Clone(spec.Taints),
		Paused:         paused(ms),
		Fingerprint:    fingerprint(l, spec),
		Unsettled:      has(ms, scaling.LoweredKey),
		Mirror:         scaling.MirrorOf(ms.Name),
		Ceded:          ceded(ms),
	}
	if set.pool.Replicas < 0 {
		set.err = fmt.Errorf("spec.replicas is %d", set.pool.Replicas)
	}
	annotations.Apply(&set.pool, ms.Annotations, stockPrefix)
	return set
}

func replicas(ms *machinev1.MachineSet) int { return int(ptr.Deref(ms.Spec.Replicas, 1)) }

// selectorOf matches nothing if the selector is empty or bad, as the set's
// controller does.
func selectorOf(ms *machinev1.MachineSet) (labels.Selector, error) {
	s := ms.Spec.Selector
	// Labels are taken as they are, since files have placeholders there.
	selector := labels.SelectorFromValidatedSet(s.MatchLabels)
	expressions, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: s.MatchExpressions})
	if err != nil {
		return labels.Nothing(), fmt.Errorf("spec.selector: %w", err)
	}
	if len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return labels.Nothing(), nil
	}
	if requirements, _ := expressions.Requirements(); len(requirements) > 0 {
		selector = selector.Add(requirements...)
	}
	return selector, nil
}

// osOf reads the label by which the Windows operator finds its machines.
func osOf(machineLabels map[string]string) pricing.OS {
	if machineLabels[stockPrefix+"os-id"] == "Windows" {
		return pricing.Windows
	}
	return pricing.Linux
}

func platformLabels(ms *machinev1.MachineSet, spot bool) map[string]string {
	labels := map[string]string{"node-role.kubernetes.io/worker": "", "node.openshift.io/os_id": "rhcos"}
	if osOf(ms.Spec.Template.Labels) == pricing.Windows {
		labels["node.openshift.io/os_id"], labels[corev1.LabelOSStable] = "Windows", "windows"
	}
	if spot {
		labels[stockPrefix+"interruptible-instance"] = ""
	}
	return labels
}

// ceded reports whether authority has passed to Cluster API, and is to stay there.
func ceded(ms *machinev1.MachineSet) bool {
	return ms.Spec.AuthoritativeAPI == machinev1.MachineAuthorityClusterAPI &&
		cmp.Or(ms.Status.AuthoritativeAPI, ms.Spec.AuthoritativeAPI) == machinev1.MachineAuthorityClusterAPI
}

func paused(ms *machinev1.MachineSet) string {
	switch {
	case ms.DeletionTimestamp != nil:
		return "it is being deleted"
	case ms.Status.AuthoritativeAPI == machinev1.MachineAuthorityMigrating:
		return "it is migrating between the Machine API and Cluster API"
	case ms.Spec.AuthoritativeAPI == machinev1.MachineAuthorityClusterAPI, ms.Status.AuthoritativeAPI == machinev1.MachineAuthorityClusterAPI:
		return "Cluster API has authority over it"
	case isTrue(ms.Status.Conditions, "Paused"):
		return "its Paused condition is true"
	}
	return ""
}

// build completes the pool, or says why it is left out. The autoscaler may be nil.
func (s *machineSet) build(members map[string]*machine, scaler *autoscaler) {
	bounds, err := s.bounds(scaler)
	if err = cmp.Or(s.err, err); err != nil {
		s.warning = fmt.Sprintf("MachineSet %s is left out: %v", s.pool.Name, err)
		return
	}
	pool := s.pool
	pool.Bounds = bounds
	for _, name := range slices.Sorted(maps.Keys(members)) {
		m := members[name]
		if m.owner != nil && m.owner.UID != "" && pool.Object.UID != "" && m.owner.UID != pool.Object.UID {
			continue // of an earlier set with this name
		}
		pool.Machines = append(pool.Machines, m.in(&pool))
		pool.Unsettled = pool.Unsettled || m.shielded
	}
	s.built = &pool
}

func (s *machineSet) bounds(scaler *autoscaler) (nodepools.Bounds, error) {
	values := s.annotations
	if _, annotated := values[stockMaxKey]; scaler != nil && !annotated {
		// These are the annotations that the stock operator is about to write.
		values = map[string]string{stockMinKey: strconv.Itoa(scaler.min), stockMaxKey: strconv.Itoa(scaler.max)}
		maps.Copy(values, s.annotations)
	}
	return annotations.Bounds(values, stockPrefix)
}
