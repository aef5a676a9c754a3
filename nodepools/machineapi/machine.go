package machineapi

import (
	"cmp"
	"encoding/json"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/clouderror"
)

// machine is what the inventory keeps of a Machine.
type machine struct {
	nodepools.Machine
	owner  *metav1.OwnerReference
	labels map[string]string
	// fingerprint is empty if the Machine does not say what it was launched as.
	fingerprint string
	shielded    bool
}

func readMachine(m *machinev1.Machine) *machine {
	read := &machine{owner: metav1.GetControllerOf(m), labels: m.Labels, shielded: has(m, shieldedKey)}
	read.Name, read.Created, read.ProviderID = m.Name, m.CreationTimestamp.Time, ptr.Deref(m.Spec.ProviderID, "")
	if m.Status.NodeRef != nil {
		read.Node = m.Status.NodeRef.Name
	}
	read.Phase, read.Message = phaseOf(m)
	read.Marked = has(m, removingKey) && read.Phase != nodepools.Deleting
	read.Remediating = remediating(m)
	if l, err := readLaunch(m.Spec.ProviderSpec); err == nil && m.Spec.ProviderSpec.Value != nil {
		read.Offer, read.fingerprint = l.offer, fingerprint(l, &m.Spec)
		read.Offer.OS = osOf(m.Labels)
	}
	return read
}

// in returns the machine as a member of this pool.
func (m *machine) in(pool *nodepools.Declared) nodepools.Machine {
	member := m.Machine
	if m.fingerprint == "" {
		member.Offer = pool.Offer
		member.Offer.InstanceType = cmp.Or(m.labels[stockPrefix+"instance-type"], pool.Offer.InstanceType)
		member.Outdated = member.Offer != pool.Offer
		return member
	}
	member.Outdated = m.fingerprint != pool.Fingerprint
	return member
}

func phaseOf(m *machinev1.Machine) (nodepools.Phase, string) {
	switch phase := ptr.Deref(m.Status.Phase, ""); {
	case m.DeletionTimestamp != nil || phase == machinev1.PhaseDeleting:
		return nodepools.Deleting, ""
	case phase == machinev1.PhaseFailed:
		shield, _ := readShield(m) // a shield holds the message for a moment
		return nodepools.Failed, ptr.Deref(cmp.Or(m.Status.ErrorMessage, shield.ErrorMessage), "")
	case m.Status.NodeRef != nil:
		return nodepools.Running, ""
	}
	if message := outOfStock(m); message != "" {
		return nodepools.OutOfStock, message
	}
	return nodepools.Provisioning, ""
}

// outOfStock returns the provider's message if it keeps retrying a launch for
// want of capacity. Such a Machine has no error in its own status.
func outOfStock(m *machinev1.Machine) string {
	if m.Status.ProviderStatus == nil || ptr.Deref(m.Spec.ProviderID, "") != "" {
		return ""
	}
	var status struct {
		Conditions []struct{ Status, Message string }
	}
	if json.Unmarshal(m.Status.ProviderStatus.Raw, &status) != nil {
		return ""
	}
	for _, c := range status.Conditions {
		if c.Status == string(corev1.ConditionFalse) && clouderror.OutOfStock(c.Message) {
			return c.Message
		}
	}
	return ""
}

// remediating finds a repair in place. A health check's usual remedy is to
// delete the Machine, which needs no sign of its own.
func remediating(m *machinev1.Machine) bool {
	return has(m, "host.metal3.io/external-remediation") || isTrue(m.Status.Conditions, machinev1.ExternalRemediationRequestAvailable)
}

func isTrue(conditions []machinev1.Condition, kind machinev1.ConditionType) bool {
	return slices.ContainsFunc(conditions, func(c machinev1.Condition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func has(object metav1.Object, annotation string) bool {
	_, ok := object.GetAnnotations()[annotation]
	return ok
}
