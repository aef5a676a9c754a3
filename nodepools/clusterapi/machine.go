package clusterapi

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/clouderror"
)

func (m *machine) deleting() bool { return m.DeletionTimestamp != nil }

// held reports whether a removal of ours has begun on the machine and not ended.
func (m *machine) held() bool { return slices.Contains(m.Finalizers, holdFinalizer) }

func (m *machine) declared() nodepools.Machine {
	phase, message := m.phase()
	return nodepools.Machine{
		Name:        m.Name,
		Created:     m.CreationTimestamp.Time,
		ProviderID:  m.Spec.ProviderID,
		Node:        m.Status.NodeRef.Name,
		Phase:       phase,
		Message:     message,
		Marked:      m.held() && !m.deleting(),
		Remediating: m.inOtherHands(),
	}
}

// phase leaves a failure that it cannot recognize to the provision timeout:
// v1beta2 has no failed phase, and providers retry whatever went wrong.
func (m *machine) phase() (nodepools.Phase, string) {
	failure := cmp.Or(m.Status.FailureMessage, m.Status.Deprecated.V1Beta1.FailureMessage)
	unready, _ := m.Status.find("InfrastructureReady", metav1.ConditionFalse)
	switch {
	case m.deleting() || m.Status.Phase == "Deleting":
		return nodepools.Deleting, ""
	case failure != "" || m.Status.Phase == "Failed":
		return nodepools.Failed, failure
	case unready.Reason == "InstanceTerminated":
		return nodepools.Failed, "its instance was terminated"
	case m.Status.NodeRef.Name != "":
		return nodepools.Running, ""
	case m.Spec.ProviderID == "" && clouderror.OutOfStock(unready.Message):
		return nodepools.OutOfStock, unready.Message
	case m.Spec.ProviderID == "" && clouderror.Refused(unready.Message):
		return nodepools.Failed, unready.Message
	}
	return nodepools.Provisioning, ""
}

// inOtherHands finds a repair, an update in place, and a pause, during which a
// deletion would hang.
func (m *machine) inOtherHands() bool {
	return has(m, prefix+"remediate-machine") || has(m, pausedKey) || m.Status.Phase == "Updating" ||
		m.Status.is("OwnerRemediated", metav1.ConditionFalse) || m.Status.is("ExternallyRemediated", metav1.ConditionFalse)
}
