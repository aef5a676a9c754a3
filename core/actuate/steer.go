package actuate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/plan"
)

// cacheLag is how long a nomination that was written is not written again.
const cacheLag = time.Second

type nomination struct {
	node string
	at   time.Time
}

func (a *Actuator) nominate(ctx context.Context, all []plan.Nomination) bool {
	maps.DeleteFunc(a.nominated, func(_ types.UID, n nomination) bool { return time.Since(n.at) > cacheLag })
	var due []plan.Nomination
	for _, n := range all {
		if last, recent := a.nominated[n.Pod.UID]; !recent || last.node != n.Node {
			due = append(due, n)
		}
	}
	ok := a.inParallel(ctx, "nominate", len(due), func(ctx context.Context, i int) error { return a.nominateOne(ctx, due[i]) })
	cleared := 0
	for _, n := range due {
		if a.nominated[n.Pod.UID] = (nomination{n.Node, time.Now()}); n.Node == "" {
			cleared++
		}
	}
	if len(due) > 0 {
		a.log.Info("wrote nominations", "set", len(due)-cleared, "cleared", cleared)
	}
	return ok
}

func (a *Actuator) nominateOne(ctx context.Context, n plan.Nomination) error {
	// The UID keeps the patch off a successor of the same name.
	patch, err := json.Marshal(map[string]map[string]string{
		"metadata": {"uid": string(n.Pod.UID)},
		"status":   {"nominatedNodeName": n.Node},
	})
	if err != nil {
		return err
	}
	_, err = a.kube.CoreV1().Pods(n.Pod.Namespace).Patch(ctx, n.Pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	// These say that the pod is gone, replaced or bound.
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return fmt.Errorf("pod %s: %w", n.Pod, err)
}

func (a *Actuator) mark(ctx context.Context, markings []plan.Marking) bool {
	released := 0
	for _, m := range markings {
		if m.HeldSince == 0 && plan.MarksOf(m.Node).HeldSince != 0 {
			released++
		}
	}
	if released > 0 {
		a.log.Info("releasing held nodes", "nodes", released)
	}
	return a.inParallel(ctx, "taint", len(markings), func(ctx context.Context, i int) error {
		if err := a.markOne(ctx, markings[i]); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("node %s: %w", markings[i].Node.Name, err)
		}
		return nil
	})
}

func (a *Actuator) markOne(ctx context.Context, m plan.Marking) error {
	err := a.patchMarks(ctx, m.Node, m.Marks)
	if !apierrors.IsConflict(err) {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := a.kube.CoreV1().Nodes().Get(ctx, m.Node.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if node.UID != m.Node.UID || node.Spec.Unschedulable != m.Node.Spec.Unschedulable || !maps.Equal(node.Annotations, m.Node.Annotations) && m.DrainingSince != 0 {
			// Someone may have begun work on it, which is for the next plan to weigh.
			note(&a.written, &a.written.nodes, node.Name, node.ResourceVersion)
			return nil
		}
		return a.patchMarks(ctx, node, m.Marks)
	})
}

// patchMarks needs the lock, since a merge patch replaces the whole list of taints.
func (a *Actuator) patchMarks(ctx context.Context, node *corev1.Node, marks plan.Marks) error {
	patch, err := client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}).Data(marks.On(node))
	if err != nil {
		return err
	}
	patched, err := a.kube.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return err
	}
	note(&a.written, &a.written.nodes, node.Name, patched.ResourceVersion)
	a.log.Debug("marked a node", "node", node.Name, "held", marks.HeldSince != 0,
		"candidate", marks.CandidateSince != 0, "draining", marks.DrainingSince != 0)
	return nil
}
