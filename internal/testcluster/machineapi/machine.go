package machineapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

const (
	skipDrainAnnotation = "machine.openshift.io/exclude-node-draining"
	launchRetry         = 500 * time.Millisecond
)

// syncMachine takes a machine one step on. The event of each write brings the next step.
func (s *Simulator) syncMachine(ctx context.Context, name cache.ObjectName) error {
	m, err := s.machines.Machines(name.Namespace).Get(name.Name)
	if err != nil || paused(m.Spec.AuthoritativeAPI) {
		return err
	}
	m = m.DeepCopy()
	instance, launched := s.cloud.InstanceOf(name.String())
	switch phase := ptr.Deref(m.Status.Phase, ""); {
	case m.DeletionTimestamp != nil && phase != machinev1.PhaseDeleting:
		return s.setPhase(ctx, m, machinev1.PhaseDeleting)
	case m.DeletionTimestamp != nil:
		return s.dismantle(ctx, m, instance.Node)
	case !slices.Contains(m.Finalizers, machinev1.MachineFinalizer):
		m.Finalizers = append(m.Finalizers, machinev1.MachineFinalizer)
		return s.update(ctx, m)
	case phase == machinev1.PhaseFailed:
		return nil
	case phase == "":
		return s.setPhase(ctx, m, machinev1.PhaseProvisioning)
	case !launched && m.Spec.ProviderID != nil:
		m.Status.ErrorMessage = new("can't find created instance")
		return s.setPhase(ctx, m, machinev1.PhaseFailed)
	case !launched:
		return s.launch(ctx, m)
	case m.Spec.ProviderID == nil:
		describe(m, instance)
		return s.update(ctx, m)
	case phase == machinev1.PhaseProvisioning:
		m.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: instance.IP}}
		m.Status.ProviderStatus = providerStatus(metav1.ConditionTrue, machinev1.MachineCreationSucceededConditionReason, "Machine successfully created")
		return s.setPhase(ctx, m, machinev1.PhaseProvisioned)
	}
	return s.link(ctx, m, instance)
}

func (s *Simulator) launch(ctx context.Context, m *machinev1.Machine) error {
	order, err := orderFor(m)
	if err == nil {
		if _, err = s.cloud.Launch(order); err == nil {
			return nil // the cloud wakes the machine
		}
	}
	message, reported := "error launching instance: "+err.Error(), m.Status.ProviderStatus != nil
	m.Status.ProviderStatus = providerStatus(metav1.ConditionFalse, machinev1.MachineCreationFailedConditionReason, message)
	if !errors.Is(err, cloud.ErrNoCapacity) {
		m.Status.ErrorReason, m.Status.ErrorMessage = new(machinev1.InvalidConfigurationMachineError), &message
		return s.setPhase(ctx, m, machinev1.PhaseFailed)
	}
	s.machineLoop.AddAfter(cache.MetaObjectToName(m), launchRetry)
	if reported {
		return nil
	}
	return s.setPhase(ctx, m, machinev1.PhaseProvisioning)
}

func orderFor(m *machinev1.Machine) (cloud.Order, error) {
	var spec machinev1.AWSMachineProviderConfig
	if err := json.Unmarshal(ptr.Deref(m.Spec.ProviderSpec.Value, runtime.RawExtension{}).Raw, &spec); err != nil {
		return cloud.Order{}, fmt.Errorf("decode the provider spec: %w", err)
	}
	order := cloud.Order{
		Machine: cache.MetaObjectToName(m).String(),
		Type:    spec.InstanceType,
		Region:  spec.Placement.Region,
		Zone:    cmp.Or(spec.Placement.AvailabilityZone, spec.Placement.Region+"a"),
		Spot:    spec.SpotMarketOptions != nil || spec.MarketType == machinev1.MarketTypeSpot,
		DiskGiB: 120,
	}
	if owner := metav1.GetControllerOf(m); owner != nil {
		order.Pool = owner.Name
	} else { // an orphan meets the same stock as its set
		order.Pool = m.Labels["machine.openshift.io/cluster-api-machineset"]
	}
	for _, device := range spec.BlockDevices {
		if device.DeviceName == nil && device.EBS != nil {
			order.DiskGiB = ptr.Deref(device.EBS.VolumeSize, order.DiskGiB)
		}
	}
	return order, nil
}

// describe records on a machine what the AWS provider learns from its instance.
func describe(m *machinev1.Machine, instance cloud.Instance) {
	m.Spec.ProviderID = &instance.ProviderID
	m.Labels = labels.Merge(m.Labels, labels.Set{
		"machine.openshift.io/region":        instance.Region,
		"machine.openshift.io/zone":          instance.Zone,
		"machine.openshift.io/instance-type": instance.Type,
	})
	if instance.Spot {
		spot := labels.Set{"machine.openshift.io/interruptible-instance": ""}
		m.Labels, m.Spec.Labels = labels.Merge(m.Labels, spot), labels.Merge(m.Spec.Labels, spot)
	}
}

func providerStatus(created metav1.ConditionStatus, reason, message string) *runtime.RawExtension {
	// Plain data always encodes.
	raw, _ := json.Marshal(machinev1.AWSMachineProviderStatus{Conditions: []metav1.Condition{{
		Type: string(machinev1.MachineCreation), Status: created, Reason: reason, Message: message, LastTransitionTime: metav1.Now(),
	}}})
	return &runtime.RawExtension{Raw: raw}
}

// link gives a node its machine's labels, annotations and taints, and puts them back if they are removed.
func (s *Simulator) link(ctx context.Context, m *machinev1.Machine, instance cloud.Instance) error {
	name := cache.MetaObjectToName(m)
	if instance.Registered.IsZero() ||
		m.Status.NodeRef == nil && !s.machineLoop.Due(name, instance.Registered.Add(s.cloud.Behavior(instance.Pool).LinkDelay)) {
		return nil
	}
	cached, err := s.cloud.Node(instance.Node)
	if err != nil {
		return err
	}
	if m.Status.NodeRef == nil {
		m.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: cached.Name, UID: cached.UID}
		return s.setPhase(ctx, m, machinev1.PhaseRunning)
	}
	node := cached.DeepCopy()
	node.Labels = labels.Merge(node.Labels, m.Spec.Labels)
	node.Annotations = labels.Merge(node.Annotations, m.Spec.Annotations)
	node.Annotations["machine.openshift.io/machine"] = name.String()
	for _, taint := range m.Spec.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	if !equality.Semantic.DeepEqual(node, cached) {
		if _, err := s.kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	s.cloud.MarkLinked(node.Name)
	for _, set := range s.setsOf(m) { // for its count of ready replicas
		s.setLoop.Add(set)
	}
	return nil
}

// dismantle drains a deleted machine, then removes its instance, node and finalizer.
func (s *Simulator) dismantle(ctx context.Context, m *machinev1.Machine, node string) error {
	if !slices.Contains(m.Finalizers, machinev1.MachineFinalizer) || len(m.Spec.LifecycleHooks.PreDrain) > 0 {
		return nil
	}
	if ref := m.Status.NodeRef; ref != nil {
		node = ref.Name
		if _, skip := m.Annotations[skipDrainAnnotation]; !skip {
			if err := s.cloud.Drain(ctx, node); err != nil {
				return err
			}
		}
	}
	if len(m.Spec.LifecycleHooks.PreTerminate) > 0 {
		return nil
	}
	if node != "" {
		s.cloud.Terminate(node)
		if err := s.kube.CoreV1().Nodes().Delete(ctx, node, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	m.Finalizers = slices.DeleteFunc(m.Finalizers, func(f string) bool { return f == machinev1.MachineFinalizer })
	return s.update(ctx, m)
}

func (s *Simulator) update(ctx context.Context, m *machinev1.Machine) error {
	_, err := s.api.Machines(m.Namespace).Update(ctx, m, metav1.UpdateOptions{})
	return err
}

func (s *Simulator) setPhase(ctx context.Context, m *machinev1.Machine, phase string) error {
	m.Status.Phase, m.Status.LastUpdated = &phase, new(metav1.Now())
	_, err := s.api.Machines(m.Namespace).UpdateStatus(ctx, m, metav1.UpdateOptions{})
	return err
}
