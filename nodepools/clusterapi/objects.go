package clusterapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The types of this file have the fields that we use of both v1beta2 and
// v1beta1. Where a field has moved, both places are there.

// scalable is a MachineDeployment, a MachineSet or a MachinePool.
type scalable struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterName    string   `json:"clusterName"`
		Replicas       *int32   `json:"replicas"`
		FailureDomains []string `json:"failureDomains"`
		Selector       struct {
			MatchLabels map[string]string `json:"matchLabels"`
		} `json:"selector"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				blueprint
				Taints []corev1.Taint `json:"taints"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		conditions
		ObservedGeneration int64 `json:"observedGeneration"`
	} `json:"status"`

	// err says why the rest is incomplete.
	err error
}

// blueprint is the part of a template that only a new machine can take on.
type blueprint struct {
	InfrastructureRef reference `json:"infrastructureRef"`
	Bootstrap         struct {
		ConfigRef reference `json:"configRef"`
	} `json:"bootstrap"`
	FailureDomain string `json:"failureDomain"`
	Version       string `json:"version"`
}

func (s *scalable) blueprint() blueprint { return s.Spec.Template.Spec.blueprint }

// reference leaves out the group or the version, since kinds tell enough.
type reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type machine struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ProviderID string `json:"providerID"`
	} `json:"spec"`
	Status struct {
		conditions
		failure
		Phase      string    `json:"phase"`
		NodeRef    reference `json:"nodeRef"`
		Deprecated struct {
			V1Beta1 failure `json:"v1beta1"`
		} `json:"deprecated"`
	} `json:"status"`
}

type failure struct {
	FailureMessage string `json:"failureMessage"`
}

type cluster struct {
	Spec struct {
		Paused            bool      `json:"paused"`
		InfrastructureRef reference `json:"infrastructureRef"`
		ControlPlaneRef   reference `json:"controlPlaneRef"`
	} `json:"spec"`
}

type conditions struct {
	Conditions []condition `json:"conditions"`
	V1Beta2    struct {
		Conditions []condition `json:"conditions"`
	} `json:"v1beta2"`
}

type condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason"`
	Message string                 `json:"message"`
}

// find returns the condition of this type if it has this status.
func (c conditions) find(kind string, status metav1.ConditionStatus) (condition, bool) {
	for _, found := range slices.Concat(c.Conditions, c.V1Beta2.Conditions) {
		if found.Type == kind && found.Status == status {
			return found, true
		}
	}
	return condition{}, false
}

func (c conditions) is(kind string, status metav1.ConditionStatus) bool {
	_, ok := c.find(kind, status)
	return ok
}

// decode reads as much as it can, even where it fails.
func decode[T scalable | machine | cluster | infrastructure](u *unstructured.Unstructured) (*T, error) {
	object := new(T)
	data, err := json.Marshal(u.Object)
	if err == nil {
		err = json.Unmarshal(data, object)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be this %s", mismatch.Field, mismatch.Value)
	}
	return object, err
}

func has(object metav1.Object, annotation string) bool {
	_, ok := object.GetAnnotations()[annotation]
	return ok
}
