package machineapi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// until reads the set and its machines until done says so.
func (r *removal) until(ctx context.Context, what string, done func() (bool, error)) error {
	return scaling.Await(ctx, r.read, done, fmt.Errorf("the MachineSet controller did not %s within %s", what, scaling.Patience))
}

// read takes the set first: a write that rests on its version then also rests
// on machines at least as new.
func (r *removal) read(ctx context.Context) error {
	set, err := r.sets.Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	r.set = set
	if r.lowered, err = scaling.Lowered(set); err != nil {
		return err
	}
	selector, err := selectorOf(set)
	if err != nil {
		return err
	}
	if selector.String() == "" {
		return errors.New("spec.selector is empty")
	}
	list, err := r.machines.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return err
	}
	r.live = nil
	for i := range list.Items {
		m := &list.Items[i]
		if owner := metav1.GetControllerOf(m); m.DeletionTimestamp == nil && (owner == nil || owner.UID == set.UID) {
			r.live = append(r.live, m)
		}
	}
	return nil
}

// checkMembers refuses a machine that lives on outside the set.
func (r *removal) checkMembers(ctx context.Context, names []string) error {
	live := namesOf(r.live)
	for _, name := range names {
		if slices.Contains(live, name) {
			continue
		}
		m, err := r.machines.Get(ctx, name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err == nil && m.DeletionTimestamp == nil {
			return fmt.Errorf("machine %s does not belong to it", name)
		}
	}
	return nil
}

// among returns the live machines with these names.
func (r *removal) among(names []string) []*machinev1.Machine {
	return slices.DeleteFunc(slices.Clone(r.live), func(m *machinev1.Machine) bool { return !slices.Contains(names, m.Name) })
}

func (r *removal) shrinking() bool { return len(r.live) > replicas(r.set) }

func (r *removal) observed() bool { return r.set.Status.ObservedGeneration >= r.set.Generation }

func namesOf(machines []*machinev1.Machine) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	return names
}
