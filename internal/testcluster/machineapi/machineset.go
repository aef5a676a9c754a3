package machineapi

import (
	"context"
	"errors"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinelisters "github.com/openshift/client-go/machine/listers/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

func (s *Simulator) syncSet(ctx context.Context, name cache.ObjectName) error {
	set, err := s.sets.MachineSets(name.Namespace).Get(name.Name)
	if err != nil || set.DeletionTimestamp != nil {
		return err
	}
	if paused(set.Spec.AuthoritativeAPI) {
		return s.updateSetStatus(ctx, set, pausedStatus(set))
	}
	machines, err := s.claimMachines(ctx, set)
	if err != nil {
		return err
	}
	switch surplus := len(machines) - int(ptr.Deref(set.Spec.Replicas, 1)); {
	case surplus < 0:
		return s.createMachines(ctx, set, -surplus)
	case surplus > 0:
		return s.deleteMachines(ctx, victims(machinev1.MachineSetDeletePolicy(set.Spec.DeletePolicy), machines, surplus, time.Now()))
	}
	return s.updateSetStatus(ctx, set, s.activeStatus(set, machines))
}

// setsOf returns the sets that own a machine or could adopt it.
func (s *Simulator) setsOf(m *machinev1.Machine) []cache.ObjectName {
	if owner := metav1.GetControllerOf(m); owner != nil {
		return []cache.ObjectName{{Namespace: m.Namespace, Name: owner.Name}}
	}
	var names []cache.ObjectName
	sets, _ := s.sets.List(labels.Everything()) // a cache cannot fail
	for _, set := range sets {
		names = append(names, cache.MetaObjectToName(set))
	}
	return names
}

func (s *Simulator) laggingMachines(namespace string) machinelisters.MachineNamespaceLister {
	return machinelisters.NewMachineLister(s.lagging).Machines(namespace)
}

// claimMachines returns the machines that count as replicas, adopting orphans.
// Failed machines count; deleting ones do not.
func (s *Simulator) claimMachines(ctx context.Context, set *machinev1.MachineSet) ([]*machinev1.Machine, error) {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.Selector)
	if err != nil {
		return nil, err
	}
	if selector.Empty() || !selector.Matches(labels.Set(set.Spec.Template.Labels)) {
		return nil, errors.New("the selector does not pick out the template's labels")
	}
	matching, err := s.laggingMachines(set.Namespace).List(selector)
	if err != nil {
		return nil, err
	}
	var claimed []*machinev1.Machine
	for _, m := range matching {
		if m.DeletionTimestamp != nil {
			continue
		}
		if metav1.GetControllerOf(m) == nil {
			m = m.DeepCopy()
			m.OwnerReferences = append(m.OwnerReferences, controllerRef(set))
			if m, err = s.api.Machines(m.Namespace).Update(ctx, m, metav1.UpdateOptions{}); err != nil {
				return nil, err
			}
		}
		if metav1.IsControlledBy(m, set) {
			claimed = append(claimed, m)
		}
	}
	return claimed, nil
}

func controllerRef(set *machinev1.MachineSet) metav1.OwnerReference {
	return *metav1.NewControllerRef(set, machinev1.GroupVersion.WithKind("MachineSet"))
}

func (s *Simulator) createMachines(ctx context.Context, set *machinev1.MachineSet, n int) error {
	var created []*machinev1.Machine
	defer func() { s.awaitCache(ctx, created, func(cached *machinev1.Machine) bool { return cached != nil }) }()
	for range n {
		template := set.Spec.Template.DeepCopy()
		m, err := s.api.Machines(set.Namespace).Create(ctx, &machinev1.Machine{
			ObjectMeta: metav1.ObjectMeta{
				GenerateName:    set.Name + "-",
				Labels:          template.Labels,
				Annotations:     template.Annotations,
				OwnerReferences: []metav1.OwnerReference{controllerRef(set)},
			},
			Spec: template.Spec,
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		created = append(created, m)
	}
	return nil
}

func (s *Simulator) deleteMachines(ctx context.Context, machines []*machinev1.Machine) error {
	for _, m := range machines {
		if err := s.api.Machines(m.Namespace).Delete(ctx, m.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	s.awaitCache(ctx, machines, func(cached *machinev1.Machine) bool { return cached == nil || cached.DeletionTimestamp != nil })
	return nil
}

// awaitCache keeps the controller from acting twice on one difference. Like the
// real one, it carries on if the cache does not catch up.
func (s *Simulator) awaitCache(ctx context.Context, machines []*machinev1.Machine, caughtUp func(cached *machinev1.Machine) bool) {
	for _, m := range machines {
		_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) {
			cached, _ := s.laggingMachines(m.Namespace).Get(m.Name)
			return caughtUp(cached), nil
		})
	}
}

func (s *Simulator) activeStatus(set *machinev1.MachineSet, machines []*machinev1.Machine) machinev1.MachineSetStatus {
	status := machinev1.MachineSetStatus{
		Replicas:             int32(len(machines)),
		FullyLabeledReplicas: int32(len(machines)),
		ObservedGeneration:   set.Generation,
		LabelSelector:        metav1.FormatLabelSelector(&set.Spec.Selector),
		AuthoritativeAPI:     set.Spec.AuthoritativeAPI,
	}
	for _, m := range machines {
		if m.Status.NodeRef == nil {
			continue
		}
		if node, err := s.cloud.Node(m.Status.NodeRef.Name); err == nil && cloud.Readiness(node) == corev1.ConditionTrue {
			status.ReadyReplicas++
			status.AvailableReplicas++
		}
	}
	return status
}

func pausedStatus(set *machinev1.MachineSet) machinev1.MachineSetStatus {
	status := set.Status
	if !paused(status.AuthoritativeAPI) {
		status.Conditions = []machinev1.Condition{{
			Type: "Paused", Status: corev1.ConditionTrue, Reason: "AuthoritativeAPINotMachineAPI", LastTransitionTime: metav1.Now(),
		}}
	}
	status.AuthoritativeAPI = set.Spec.AuthoritativeAPI
	return status
}

func (s *Simulator) updateSetStatus(ctx context.Context, set *machinev1.MachineSet, status machinev1.MachineSetStatus) error {
	if equality.Semantic.DeepEqual(set.Status, status) {
		return nil
	}
	// The API lets authority change hands only by way of Migrating.
	if from := set.Status.AuthoritativeAPI; from != "" && from != machinev1.MachineAuthorityMigrating && from != status.AuthoritativeAPI {
		status.AuthoritativeAPI = machinev1.MachineAuthorityMigrating
	}
	set = set.DeepCopy()
	set.Status = status
	_, err := s.api.MachineSets(set.Namespace).UpdateStatus(ctx, set, metav1.UpdateOptions{})
	return err
}
