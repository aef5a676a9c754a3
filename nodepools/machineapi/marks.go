package machineapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// The annotations in which a removal keeps its state.
const (
	// removingKey is on a Machine that is to go.
	removingKey = "archscaler.io/removing"
	// shieldedKey is on a Machine that must not go in its place, and holds a shield.
	shieldedKey = "archscaler.io/shielded"
)

// deleteKeys rank a Machine highest. Older releases know only the second.
var deleteKeys = []string{stockPrefix + "delete-machine", stockPrefix + "cluster-api-delete-machine"}

// shield holds what ranked a Machine highest, to be put back.
type shield struct {
	Version     int               `json:"version"`
	Annotations map[string]string `json:"annotations,omitempty"`
	failure
}

// failure is part of a Machine's status. In a patch, nil clears a field.
type failure struct {
	ErrorReason  *machinev1.MachineStatusError `json:"errorReason"`
	ErrorMessage *string                       `json:"errorMessage"`
}

// patch is a JSON merge patch. Unlike an update, it keeps fields that a newer
// Machine API has and our types lack.
type patch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Replicas *int `json:"replicas,omitempty"`
	} `json:"spec,omitzero"`
	Status *failure `json:"status,omitempty"`
}

// annotating returns a patch that sets these annotations, or removes the nil ones.
func annotating(annotations map[string]*string) patch {
	var p patch
	p.Metadata.Annotations = annotations
	return p
}

func encode[T shield | patch](state T) string {
	data, _ := json.Marshal(state) // strings and numbers cannot fail
	return string(data)
}

func readShield(m *machinev1.Machine) (shield, error) {
	var s shield
	err := scaling.DecodeState(m, shieldedKey, &s, &s.Version)
	return s, err
}

func failureOf(m *machinev1.Machine) failure {
	return failure{m.Status.ErrorReason, m.Status.ErrorMessage}
}

func annotatedForDeletion(m *machinev1.Machine) bool {
	return slices.ContainsFunc(deleteKeys, func(key string) bool { return m.Annotations[key] != "" })
}

// ranksHighest holds under all three delete policies.
func ranksHighest(m *machinev1.Machine) bool {
	return annotatedForDeletion(m) || failureOf(m) != failure{}
}

// record sets the replicas and the machines that they exclude in one write, which
// fails if the set has changed since it was read.
func (r *removal) record(ctx context.Context, replicas int, lowered []string) error {
	p := annotating(map[string]*string{scaling.LoweredKey: scaling.Lowering(lowered)})
	p.Metadata.ResourceVersion, p.Spec.Replicas = r.set.ResourceVersion, &replicas
	set, err := r.sets.Patch(ctx, r.name, types.MergePatchType, []byte(encode(p)), metav1.PatchOptions{})
	if err == nil {
		r.set, r.lowered = set, lowered
	}
	return err
}

// write patches the machine if it is still as read, and updates m.
func (r *removal) write(ctx context.Context, m *machinev1.Machine, p patch, subresource ...string) error {
	p.Metadata.ResourceVersion = m.ResourceVersion
	patched, err := r.machines.Patch(ctx, m.Name, types.MergePatchType, []byte(encode(p)), metav1.PatchOptions{}, subresource...)
	switch {
	case apierrors.IsNotFound(err):
		return scaling.ErrChanged
	case err != nil:
		return fmt.Errorf("patch machine %s: %w", m.Name, err)
	}
	*m = *patched
	return nil
}

func (r *removal) mark(ctx context.Context, m *machinev1.Machine) error {
	if err := r.unshield(ctx, m); err != nil || has(m, removingKey) && annotatedForDeletion(m) {
		return err
	}
	marks := map[string]*string{removingKey: new("true")}
	for _, key := range deleteKeys {
		marks[key] = new(cmp.Or(m.Annotations[key], scaling.OurMark))
	}
	return r.write(ctx, m, annotating(marks))
}

func (r *removal) unmark(ctx context.Context, m *machinev1.Machine) error {
	if !has(m, removingKey) {
		return nil
	}
	marks := map[string]*string{removingKey: nil}
	for _, key := range deleteKeys {
		if m.Annotations[key] == scaling.OurMark {
			marks[key] = nil
		}
	}
	return r.write(ctx, m, annotating(marks))
}

// shield moves what ranks the machine highest into an annotation. A failed
// machine keeps its phase, so its controller goes on leaving it alone.
func (r *removal) shield(ctx context.Context, m *machinev1.Machine) error {
	s, err := readShield(m)
	if err != nil {
		return err
	}
	s.Version = scaling.StateVersion
	s.failure = failure{cmp.Or(m.Status.ErrorReason, s.ErrorReason), cmp.Or(m.Status.ErrorMessage, s.ErrorMessage)}
	changes := map[string]*string{}
	for _, key := range deleteKeys {
		if value := m.Annotations[key]; value != "" {
			if s.Annotations == nil {
				s.Annotations = map[string]string{}
			}
			s.Annotations[key], changes[key] = value, nil
		}
	}
	changes[shieldedKey] = new(encode(s))
	if err := r.write(ctx, m, annotating(changes)); err != nil || failureOf(m) == (failure{}) {
		return err
	}
	return r.write(ctx, m, patch{Status: &failure{}}, "status")
}

func (r *removal) unshield(ctx context.Context, m *machinev1.Machine) error {
	s, err := readShield(m)
	if err != nil || !has(m, shieldedKey) {
		return err
	}
	if s.failure != (failure{}) && failureOf(m) == (failure{}) {
		if err := r.write(ctx, m, patch{Status: &s.failure}, "status"); err != nil {
			return err
		}
	}
	changes := map[string]*string{shieldedKey: nil}
	for key, value := range s.Annotations {
		// A mark of ours stays off if its removal was called off meanwhile.
		if m.Annotations[key] == "" && (value != scaling.OurMark || has(m, removingKey)) {
			changes[key] = &value
		}
	}
	return r.write(ctx, m, annotating(changes))
}
