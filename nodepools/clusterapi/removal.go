package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// removal takes chosen machines out of one pool.
//
// Lowering the replicas deletes whichever machines rank highest in the cache of
// the set's controller. But a Machine that is being deleted outranks all others,
// and counts as a replica until it is gone. So:
//
//  1. Hold the targets with a finalizer, so that they cannot go and be replaced.
//  2. Delete them.
//  3. Wait until the Machine controller, whose cache the set's shares, has seen that.
//  4. Lower the replicas, and record for which machines, in one write.
//  5. Wait until the set's controller has seen that, and let go.
//
// A MachinePool's provider replaces a deleted Machine at once. There the targets
// are annotated in place of steps 2 and 3, and the provider deletes them.
//
// All state is on the objects, so any process can go on from any step.
type removal struct {
	api
	// pool and lowered are as last read, or written.
	pool *family
	// lowered names the machines for which the replicas have been lowered.
	lowered []string
}

func (r *removal) remove(ctx context.Context, names []string) error {
	if err := r.finish(ctx); err != nil || len(names) == 0 {
		return err
	}
	err := scaling.Again(func() error { return r.begin(ctx, names) })
	return errors.Join(err, r.finish(ctx))
}

// begin takes the steps up to the first that Keep cannot simply unmark.
func (r *removal) begin(ctx context.Context, names []string) error {
	if err := r.read(ctx); err != nil {
		return err
	}
	targets := r.among(names)
	if len(targets) == 0 {
		return nil
	}
	if err := r.objection(names); err != nil {
		return err
	}
	for _, m := range targets {
		if err := r.hold(ctx, m); err != nil {
			return err
		}
	}
	if r.kind == poolKind {
		return r.lowerMachinePool(ctx, names)
	}
	// A deletion cannot be undone, so first make sure that step 4 would be let through.
	if err := r.rehearse(ctx, max(0, r.pool.replicas()-len(targets))); err != nil {
		return err
	}
	return r.delete(ctx, targets)
}

// lowerMachinePool first gives the annotations time to reach the provider's
// cache, without which it would pick other machines.
func (r *removal) lowerMachinePool(ctx context.Context, names []string) error {
	const headStart = 2 * time.Second
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(headStart):
	}
	if err := r.read(ctx); err != nil {
		return err
	}
	if err := r.objection(names); err != nil {
		return err
	}
	targets := r.among(names)
	if len(targets) == 0 || slices.ContainsFunc(targets, func(m *machine) bool { return !has(m, deleteKey) }) {
		return scaling.ErrChanged
	}
	return r.record(ctx, r.pool.replicas()-len(targets), namesOf(targets))
}

func (r *removal) objection(names []string) error {
	if why := r.pool.paused(); why != "" {
		return errors.New(why)
	}
	if r.pool.rolling() {
		return errors.New("it is in the middle of a rollout")
	}
	if r.kind != poolKind {
		return nil
	}
	if r.pool.blueprint().InfrastructureRef.Kind == awsPoolKind {
		return errors.New("its provider cannot be told which machine to remove")
	}
	if len(r.pool.live()) != r.pool.replicas() {
		return errors.New("it has yet to reach its size")
	}
	for _, m := range r.pool.live() {
		if has(m, deleteKey) && !slices.Contains(names, m.Name) {
			return fmt.Errorf("machine %s has the annotation %s, and might go instead", m.Name, deleteKey)
		}
	}
	return nil
}

// finish takes the remaining steps of every removal that has begun.
func (r *removal) finish(ctx context.Context) error {
	if err := scaling.Again(func() error { return r.lower(ctx) }); err != nil {
		return err
	}
	if !has(r.pool, scaling.LoweredKey) {
		return nil
	}
	if err := r.awaitDeletions(ctx); err != nil {
		return err
	}
	return scaling.Again(func() error { return r.letGo(ctx) })
}

// owed returns the machines that we have deleted and the replicas still include.
func (r *removal) owed() []*machine {
	return r.pool.those(func(m *machine) bool { return m.held() && m.deleting() && !slices.Contains(r.lowered, m.Name) })
}

// lower takes steps 3 and 4.
func (r *removal) lower(ctx context.Context) error {
	err := r.until(ctx, "notice the deleted machines", func() bool {
		return !slices.ContainsFunc(r.owed(), func(m *machine) bool { return m.Status.Phase != "Deleting" && len(m.Finalizers) > 1 })
	})
	owed := r.owed()
	if err != nil || len(owed) == 0 {
		return err
	}
	// Whatever others have done meanwhile, no live machine must become surplus.
	replicas := r.pool.replicas()
	replicas = max(replicas-len(owed), min(replicas, len(r.pool.live())))
	return r.record(ctx, replicas, slices.Concat(r.lowered, namesOf(owed)))
}

// awaitDeletions waits for a MachinePool's provider. If the pool is down to size
// without the targets, it took others or has grown since. Deleting them outright
// then has it make up for that.
func (r *removal) awaitDeletions(ctx context.Context) error {
	return scaling.Again(func() error {
		err := r.until(ctx, "delete machines", func() bool {
			return len(r.among(r.lowered)) == 0 || len(r.pool.live()) <= r.pool.replicas()
		})
		if err != nil {
			return err
		}
		return r.delete(ctx, r.among(r.lowered))
	})
}

// letGo takes step 5. A set that saw a machine go before its replicas fell would
// buy another.
func (r *removal) letGo(ctx context.Context) error {
	if err := r.until(ctx, "notice its replicas", r.sizeObserved); err != nil {
		return err
	}
	for _, m := range r.pool.those(func(m *machine) bool { return m.deleting() && slices.Contains(r.lowered, m.Name) }) {
		if err := r.release(ctx, m); err != nil {
			return err
		}
	}
	return r.record(ctx, r.pool.replicas(), nil)
}

func (r *removal) sizeObserved() bool {
	if r.kind == poolKind || r.pool.DeletionTimestamp != nil || r.pool.rolling() {
		return true
	}
	sets, total := r.pool.sets, 0
	if r.kind == setKind {
		sets = []*scalable{r.pool.scalable}
	}
	for _, set := range sets {
		if total += set.replicas(); set.Status.ObservedGeneration < set.Generation {
			return false
		}
	}
	return total <= r.pool.replicas()
}

func (r *removal) keep(ctx context.Context, name string) error {
	return scaling.Again(func() error {
		if err := r.read(ctx); err != nil {
			return err
		}
		kept := r.among([]string{name})
		if len(kept) == 0 {
			return nil
		}
		if i := slices.Index(r.lowered, name); i >= 0 {
			if err := r.record(ctx, r.pool.replicas()+1, slices.Delete(r.lowered, i, i+1)); err != nil {
				return err
			}
		}
		return r.release(ctx, kept[0])
	})
}

// among returns the live machines with these names.
func (r *removal) among(names []string) []*machine {
	return r.pool.those(func(m *machine) bool { return !m.deleting() && slices.Contains(names, m.Name) })
}

func namesOf(machines []*machine) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	return names
}
