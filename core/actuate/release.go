package actuate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// Release ends every hold, and clears the nominations of the steered nodes. It
// relies on no cache, so it also finds what was written a moment ago.
func (a *Actuator) Release(ctx context.Context, steered []string) error {
	if len(steered) == 0 {
		return nil
	}
	nodes, err := a.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	var markings []plan.Marking
	for i := range nodes.Items {
		if marks := plan.MarksOf(&nodes.Items[i]); marks.HeldSince != 0 {
			marks.HeldSince = 0
			markings = append(markings, plan.Marking{Node: &nodes.Items[i], Marks: marks})
		}
	}
	lifted := a.mark(ctx, markings)
	if err := a.clearNominations(ctx, steered); err != nil {
		return err
	}
	if !lifted {
		return errors.New("some taints could not be lifted")
	}
	return nil
}

func (a *Actuator) clearNominations(ctx context.Context, nodes []string) error {
	pods, err := a.kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
	if err != nil {
		return fmt.Errorf("list pending pods: %w", err)
	}
	var ours []plan.Nomination
	for i := range pods.Items {
		if pod := &pods.Items[i]; slices.Contains(nodes, pod.Status.NominatedNodeName) {
			facts := cluster.PodFacts{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
			ours = append(ours, plan.Nomination{Pod: &cluster.Pod{PodFacts: facts}})
		}
	}
	if !a.nominate(ctx, ours) {
		return errors.New("some nominations could not be cleared")
	}
	return nil
}
