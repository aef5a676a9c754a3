package cloud

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Drain makes one try at a machine controller's drain, and fails unless the node
// is empty. Disruption budgets hold; no annotation protects a pod.
func (c *Cloud) Drain(ctx context.Context, name string) error {
	node, err := c.kube.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	pods, err := c.kube.CoreV1().Pods(corev1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return err
	}
	var left []error
	for _, pod := range pods.Items {
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		terminating := pod.DeletionTimestamp != nil
		if mirror || OfDaemonSet(&pod) || terminating && Readiness(node) == corev1.ConditionUnknown {
			continue
		}
		left = append(left, fmt.Errorf("pod %s/%s is still on %s", pod.Namespace, pod.Name, name))
		if !terminating {
			left = append(left, c.Evict(ctx, &pod))
		}
	}
	return errors.Join(left...)
}

// Evict asks once for a pod's eviction, where client-go would wait and retry.
func (c *Cloud) Evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	return client.IgnoreNotFound(c.kube.PolicyV1().RESTClient().Post().
		AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error())
}
