package cluster

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	PodSelector
	// AlwaysAllow lets unready pods go whatever the budget.
	AlwaysAllow bool
	// Status is nil when the disruption controller has not worked it out.
	Status *Allowance

	minAvailable, maxUnavailable *intstr.IntOrString
}

// Allowance is how a budget stands.
type Allowance struct {
	Disruptions      int
	Healthy, Desired int
}

// String gives "namespace/name".
func (b *Budget) String() string { return b.Namespace + "/" + b.Name }

// Allowance works out the status from counts of the pods that b selects.
func (b *Budget) Allowance(expected, healthy int) Allowance {
	desired := 0
	var err error
	switch {
	case b.maxUnavailable != nil:
		desired, err = intstr.GetScaledValueFromIntOrPercent(b.maxUnavailable, expected, true)
		desired = max(expected-desired, 0)
	case b.minAvailable != nil:
		desired, err = intstr.GetScaledValueFromIntOrPercent(b.minAvailable, expected, true)
	}
	if err != nil {
		desired = expected
	}
	return Allowance{Disruptions: max(healthy-desired, 0), Healthy: healthy, Desired: desired}
}

func newBudget(pdb *policyv1.PodDisruptionBudget) *Budget {
	b := &Budget{
		Namespace: pdb.Namespace, Name: pdb.Name,
		AlwaysAllow:  ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow,
		minAvailable: pdb.Spec.MinAvailable, maxUnavailable: pdb.Spec.MaxUnavailable,
	}
	var err error
	if b.PodSelector, err = newPodSelector([]string{pdb.Namespace}, nil, pdb.Spec.Selector); err != nil {
		// It is unclear which pods it protects, so it protects them all.
		b.PodSelector, b.Status = everyPodOf(pdb.Namespace), &Allowance{}
		return b
	}
	switch status := pdb.Status; {
	case status.ObservedGeneration == 0 && status.ExpectedPods == 0 && status.DisruptionsAllowed == 0:
	case status.ObservedGeneration < pdb.Generation:
		b.Status = &Allowance{} // the API server refuses evictions until it catches up
	default:
		b.Status = &Allowance{int(status.DisruptionsAllowed), int(status.CurrentHealthy), int(status.DesiredHealthy)}
	}
	return b
}
