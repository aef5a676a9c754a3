package actuate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
)

const (
	// removedMemory is how long a removed machine may still look alive in a cache.
	removedMemory = time.Minute
	// removalRetry spaces out the tries on a pool whose removals fail.
	removalRetry = 2 * time.Second
)

// removals run beside the loop, because they wait for a pool's own controller.
// Each pool has at most one job at a time.
type removals struct {
	mu      sync.Mutex
	jobs    map[nodepools.ID]*job
	removed map[plan.MachineRef]time.Time
	running sync.WaitGroup
}

// job is what is to be done to one pool.
type job struct {
	pool      nodepools.ID
	deletions []plan.Deletion
	keep      []string
	cancel    context.CancelFunc
}

// pools returns those that have a job.
func (r *removals) pools() []nodepools.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.jobs))
}

// remove returns the pools on which it has started a job.
func (a *Actuator) remove(ctx context.Context, actions plan.Actions) (started []nodepools.ID) {
	for _, d := range actions.Removed {
		a.announceRemoval(d)
	}
	r := &a.removals
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs == nil {
		r.jobs, r.removed = map[nodepools.ID]*job{}, map[plan.MachineRef]time.Time{}
	}
	maps.DeleteFunc(r.removed, func(_ plan.MachineRef, at time.Time) bool { return time.Since(at) > removedMemory })
	for pool, wanted := range r.jobsOf(actions) {
		if running := r.jobs[pool]; running != nil {
			if slices.ContainsFunc(running.deletions, func(d plan.Deletion) bool { return slices.Contains(wanted.keep, d.Name) }) {
				running.cancel()
			}
			continue
		}
		jobCtx, cancel := context.WithCancel(ctx)
		wanted.cancel, r.jobs[pool] = cancel, wanted
		r.running.Go(func() { a.run(jobCtx, wanted) })
		started = append(started, pool)
	}
	return started
}

func (r *removals) jobsOf(actions plan.Actions) map[nodepools.ID]*job {
	jobs := map[nodepools.ID]*job{}
	of := func(pool nodepools.ID) *job {
		if jobs[pool] == nil {
			jobs[pool] = &job{pool: pool}
		}
		return jobs[pool]
	}
	for _, d := range actions.Deletions {
		if _, done := r.removed[d.MachineRef]; !done {
			of(d.Pool).deletions = append(of(d.Pool).deletions, d)
		}
	}
	for _, machine := range actions.Keep {
		of(machine.Pool).keep = append(of(machine.Pool).keep, machine.Name)
	}
	for _, pool := range actions.Settle {
		of(pool)
	}
	return jobs
}

func (a *Actuator) run(ctx context.Context, j *job) {
	defer j.cancel()
	removed, err := a.work(ctx, j)
	if err != nil && ctx.Err() == nil {
		a.tally.Failed("remove")
		a.logFailure(ctx, "remove", err)
		select {
		case <-ctx.Done():
		case <-time.After(removalRetry):
		}
	}
	r := &a.removals
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, j.pool)
	for _, d := range removed {
		r.removed[d.MachineRef] = time.Now()
	}
}

func (a *Actuator) work(ctx context.Context, j *job) (removed []plan.Deletion, err error) {
	for _, machine := range j.keep {
		if err := a.scaler.Keep(ctx, j.pool, machine); err != nil {
			return nil, err
		}
	}
	var names []string
	for _, d := range j.deletions {
		if objection := a.lastCheck(ctx, d); objection != nil {
			err = errors.Join(err, objection)
			continue
		}
		a.evictAll(ctx, d.Last)
		removed, names = append(removed, d), append(names, d.Name)
	}
	if err := a.scaler.Remove(ctx, j.pool, names...); err != nil {
		return nil, err
	}
	for _, d := range removed {
		if d.Node == nil {
			a.log.Info("removed a machine that brought no node", "pool", d.Pool, "machine", d.Name)
		}
	}
	return removed, err
}

// lastCheck asks the API server itself, not a cache, whether the node is closed and drained.
func (a *Actuator) lastCheck(ctx context.Context, d plan.Deletion) error {
	if d.Node == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	node, err := a.kube.CoreV1().Nodes().Get(ctx, d.Node.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read node %s: %w", d.Node.Name, err)
	}
	if plan.MarksOf(node).DrainingSince == 0 || !node.Spec.Unschedulable {
		return fmt.Errorf("node %s has been opened again", d.Node.Name)
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", d.Node.Name).String()
	pods, err := a.kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onNode})
	if err != nil {
		return fmt.Errorf("list the pods of node %s: %w", d.Node.Name, err)
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; !mayGoDown(pod, d.Staying) {
			return fmt.Errorf("node %s is not drained: %s/%s has arrived", d.Node.Name, pod.Namespace, pod.Name)
		}
	}
	return nil
}

func mayGoDown(pod *corev1.Pod, staying []*cluster.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
		owner != nil && owner.Kind == "DaemonSet" ||
		slices.ContainsFunc(staying, func(known *cluster.Pod) bool { return known.UID == pod.UID })
}

func (a *Actuator) announceRemoval(d plan.Deletion) {
	a.tally.Removed(d.Reason)
	a.log.Info("removed a node", "node", d.Node.Name, "pool", d.Pool, "machine", d.Name, "reason", d.Reason)
	node := &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: d.Node.Name, UID: d.Node.UID}
	a.events.Eventf(node, corev1.EventTypeNormal, plan.EventScaleDown, "removed machine %s: %s", d.Name, d.Reason)
}
