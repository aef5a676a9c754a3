package machineapi

import (
	"encoding/json"
	"errors"
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var autoscalerKind = schema.GroupKind{Group: "autoscaling.openshift.io", Kind: "MachineAutoscaler"}

// autoscaler is what the inventory keeps of a MachineAutoscaler. Its webhook
// fails open, so even one from a live cluster may be invalid.
type autoscaler struct {
	target   string
	min, max int
	err      error
}

// AutoscalerBounds returns the name of the MachineSet that a MachineAutoscaler
// targets and the sizes that it allows, or why it does not count.
func AutoscalerBounds(u *unstructured.Unstructured) (target string, minSize, maxSize int, err error) {
	a := readAutoscaler(u)
	return a.target, a.min, a.max, a.err
}

func readAutoscaler(u *unstructured.Unstructured) *autoscaler {
	var spec struct {
		MinReplicas    int32 `json:"minReplicas"`
		MaxReplicas    int32 `json:"maxReplicas"`
		ScaleTargetRef struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Name       string `json:"name"`
		} `json:"scaleTargetRef"`
	}
	data, err := json.Marshal(u.Object["spec"])
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	ref := spec.ScaleTargetRef
	mismatch, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case u.GetDeletionTimestamp() != nil:
		err = errors.New("it is being deleted")
	case mistyped:
		err = fmt.Errorf("spec.%s cannot be this %s", mismatch.Field, mismatch.Value)
	case err != nil:
	case ref.Kind != kind || ref.Name == "" || ref.APIVersion != "" && ref.APIVersion != machinev1.GroupVersion.String():
		err = fmt.Errorf("spec.scaleTargetRef must name a MachineSet of %s", machinev1.GroupVersion)
	case spec.MinReplicas < 0 || spec.MaxReplicas < max(1, spec.MinReplicas):
		err = fmt.Errorf("minReplicas is %d and maxReplicas %d, but they need 0 <= min <= max and max >= 1", spec.MinReplicas, spec.MaxReplicas)
	}
	return &autoscaler{target: ref.Name, min: int(spec.MinReplicas), max: int(spec.MaxReplicas), err: err}
}
