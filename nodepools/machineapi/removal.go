package machineapi

import (
	"context"
	"errors"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// removal takes chosen machines out of one MachineSet.
//
// The Machine API has no call for that. Lowering the replicas deletes whichever
// machines rank highest in the cache of the set's controller, and deleting a
// Machine gets it replaced. So:
//
//  1. Mark the targets, which ranks them highest.
//  2. Shield the rivals, which rank as high: failed machines, and those that
//     someone else has marked.
//  3. Give the controller's cache time to see all this.
//  4. Lower the replicas, and record for which machines, in one write.
//  5. Wait for the targets to go, then put everything else back.
//
// All state is on the objects, so any process can go on from any step.
type removal struct {
	name      string
	sets      machineclient.MachineSetInterface
	machines  machineclient.MachineInterface
	headStart time.Duration

	// The rest is as last read, or written.
	set *machinev1.MachineSet
	// live are the machines that count as replicas.
	live []*machinev1.Machine
	// lowered names the machines for which the replicas have been lowered.
	lowered []string
}

func (r *removal) remove(ctx context.Context, names []string) error {
	err := scaling.Again(func() error { return r.lower(ctx, names) })
	if err == nil {
		err = r.finish(ctx)
	}
	if apierrors.IsNotFound(err) && r.set == nil {
		return nil // the set is gone, and takes its machines along
	}
	if tidyErr := r.tidy(ctx); err == nil {
		return tidyErr
	}
	return err
}

// lower takes steps 1 to 4.
func (r *removal) lower(ctx context.Context, names []string) error {
	if err := r.finish(ctx); err != nil {
		return err
	}
	if err := r.checkMembers(ctx, names); err != nil || len(r.among(names)) == 0 {
		return err
	}
	if why := paused(r.set); why != "" {
		return errors.New(why)
	}
	// Someone else's decrement must find the ranks as they left them.
	if r.shrinking() {
		if err := r.until(ctx, "carry out an earlier scale-down", func() (bool, error) { return !r.shrinking(), nil }); err != nil {
			return err
		}
		return scaling.ErrChanged
	}
	if err := r.rank(ctx, names); err != nil {
		return err
	}
	if err := r.awaitCache(ctx); err != nil {
		return err
	}
	targets := r.among(names)
	if len(targets) == 0 || r.shrinking() || !r.ranked(names) {
		return scaling.ErrChanged
	}
	return r.record(ctx, replicas(r.set)-len(targets), namesOf(targets))
}

func (r *removal) rank(ctx context.Context, names []string) error {
	for _, m := range r.among(names) {
		if err := r.mark(ctx, m); err != nil {
			return err
		}
	}
	for _, m := range r.live {
		if !slices.Contains(names, m.Name) && ranksHighest(m) {
			if err := r.shield(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// ranked reports whether the named machines, and no others, rank highest.
func (r *removal) ranked(names []string) bool {
	return !slices.ContainsFunc(r.live, func(m *machinev1.Machine) bool {
		return ranksHighest(m) != slices.Contains(names, m.Name)
	})
}

// awaitCache gives the marks a head start. The set's controller watches sets and
// machines apart, and shows in no way what it has seen of the latter.
func (r *removal) awaitCache(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(r.headStart):
		return r.read(ctx)
	}
}

// finish waits until the machines for which the replicas were lowered are being
// deleted. If the set is down to size without them, another went in their place
// or it has grown since. Deleting them outright then has it make up for that.
func (r *removal) finish(ctx context.Context) error {
	return r.until(ctx, "delete machines", func() (bool, error) {
		pending := r.among(r.lowered)
		if len(pending) == 0 || r.shrinking() || !r.observed() {
			return len(pending) == 0, nil
		}
		for _, m := range pending {
			err := r.machines.Delete(ctx, m.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(m.UID))})
			if err != nil && !apierrors.IsNotFound(err) {
				return false, err
			}
		}
		return false, nil
	})
}

// tidy lifts the shields and drops the record, unless machines have yet to go.
func (r *removal) tidy(ctx context.Context) error {
	return scaling.Again(func() error {
		if err := r.read(ctx); err != nil || len(r.among(r.lowered)) > 0 {
			return err
		}
		for _, m := range r.live {
			if err := r.unshield(ctx, m); err != nil {
				return err
			}
		}
		if !has(r.set, scaling.LoweredKey) {
			return nil
		}
		return r.record(ctx, replicas(r.set), nil)
	})
}

func (r *removal) keep(ctx context.Context, name string) error {
	kept := []string{name}
	err := scaling.Again(func() error {
		if err := r.read(ctx); err != nil || len(r.among(kept)) == 0 || !slices.Contains(r.lowered, name) {
			return err
		}
		others := slices.DeleteFunc(slices.Clone(r.lowered), func(other string) bool { return other == name })
		return r.record(ctx, replicas(r.set)+1, others)
	})
	if apierrors.IsNotFound(err) && r.set == nil {
		return nil
	}
	if err != nil {
		return err
	}
	// A controller that saw the mark go before the replicas rise would delete
	// another machine.
	if m := r.among(kept); len(m) > 0 && has(m[0], removingKey) && paused(r.set) == "" && !r.observed() {
		if err := r.until(ctx, "notice its replicas", func() (bool, error) { return r.observed(), nil }); err != nil {
			return err
		}
	}
	err = scaling.Again(func() error {
		if err := r.read(ctx); err != nil || len(r.among(kept)) == 0 {
			return err
		}
		return r.unmark(ctx, r.among(kept)[0])
	})
	if err != nil {
		return err
	}
	return r.tidy(ctx)
}
