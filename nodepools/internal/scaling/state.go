package scaling

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// LoweredKey is the annotation of a pool that names the machines which its
	// replicas no longer include.
	LoweredKey = "archscaler.io/lowered-for"
	// StateVersion is that of the annotations in which a removal keeps its state.
	StateVersion = 1
	// OurMark tells our delete annotations from those of others.
	OurMark = "archscaler"
)

type lowering struct {
	Version  int      `json:"version"`
	Machines []string `json:"machines"`
}

// Lowering returns the value of LoweredKey for a merge patch: nil for no machines.
func Lowering(machines []string) *string {
	if len(machines) == 0 {
		return nil
	}
	data, _ := json.Marshal(lowering{StateVersion, machines}) // strings and numbers cannot fail
	return new(string(data))
}

// Lowered returns the machines that a pool's LoweredKey names.
func Lowered(pool metav1.Object) ([]string, error) {
	var l lowering
	err := DecodeState(pool, LoweredKey, &l, &l.Version)
	return l.Machines, err
}

// DecodeState reads an annotation, if it is there, into state, of which version is a field.
func DecodeState[T any](object metav1.Object, annotation string, state *T, version *int) error {
	text, ok := object.GetAnnotations()[annotation]
	if !ok {
		return nil
	}
	if err := json.Unmarshal([]byte(text), state); err != nil {
		return fmt.Errorf("annotation %s of %s: %w", annotation, object.GetName(), err)
	}
	if *version != StateVersion {
		return fmt.Errorf("annotation %s of %s has the unknown version %d", annotation, object.GetName(), *version)
	}
	return nil
}
