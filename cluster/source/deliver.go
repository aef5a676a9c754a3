package source

import (
	"cmp"
	"context"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/archscaler/archscaler/cluster/source/internal/admit"
	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
	"github.com/archscaler/archscaler/cluster/source/internal/replicas"
)

// deliver empties the collection into sink. The order of kinds.All puts each
// policy before the objects that it shapes, and each owner before what it owns.
func (c *collection) deliver(ctx context.Context, sink Sink) (Summary, error) {
	policies := admit.NewPolicies()
	census := replicas.NewCensus(policies, sink)
	for _, kind := range c.kinds {
		for _, name := range c.names(kind) {
			v, err := c.resolve(kind, name)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return Summary{}, err
			}
			policies.Put(v.Object)
			census.Add(v)
			if pod, ok := v.Object.(*corev1.Pod); ok {
				if census.Count(pod); replicas.Finished(pod) {
					continue
				}
			}
			c.warn(admitObject(v.Object, policies, census)...)
			if !kind.Internal {
				sink.Put(v.Object)
			}
		}
	}
	result, err := census.Reconcile(ctx)
	if err != nil {
		return Summary{}, err
	}
	c.warn(result.Warnings...)
	c.summary.PodsAdded, c.summary.PodsRemoved = result.Added, result.Removed
	c.summary.Warnings = sets.List(c.warnings)
	return c.summary, nil
}

func (c *collection) resolve(kind *kinds.Kind, name types.NamespacedName) (replicas.Version, error) {
	winner, replaced := c.take(kind, name)
	obj, err := winner.object(kind)
	v := replicas.Version{Object: obj, Origin: winner.where, Settled: winner.from.cluster}
	if err != nil || replaced == nil {
		return v, err
	}
	if v.Previous, err = replaced.object(kind); err == nil {
		inherit(v.Object, v.Previous)
	}
	return v, err
}

// inherit gives obj what applying it would leave alone in the stored object.
func inherit(obj, stored kinds.Object) {
	obj.SetUID(cmp.Or(obj.GetUID(), stored.GetUID()))
	switch o := obj.(type) {
	case *appsv1.Deployment:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, stored.(*appsv1.Deployment).Spec.Replicas)
	case *appsv1.StatefulSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, stored.(*appsv1.StatefulSet).Spec.Replicas)
	case *appsv1.ReplicaSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, stored.(*appsv1.ReplicaSet).Spec.Replicas)
	case *corev1.ReplicationController:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, stored.(*corev1.ReplicationController).Spec.Replicas)
	case *batchv1.Job:
		o.Status = stored.(*batchv1.Job).Status
	case *machinev1beta1.MachineSet:
		set := stored.(*machinev1beta1.MachineSet)
		o.Spec.Replicas, o.Status = cmp.Or(o.Spec.Replicas, set.Spec.Replicas), set.Status
		// Controllers keep the bounds and the capacity here.
		o.Annotations = labels.Merge(set.Annotations, o.Annotations)
	case *unstructured.Unstructured:
		if strings.HasSuffix(o.GroupVersionKind().Group, kinds.ClusterAPIGroup) {
			inheritManaged(o, stored.(*unstructured.Unstructured))
		}
	case *corev1.PersistentVolumeClaim:
		claim := stored.(*corev1.PersistentVolumeClaim)
		o.Spec, o.Status, o.Annotations = claim.Spec, claim.Status, claim.Annotations
	}
}

// admitObject fills in what the API server would.
func admitObject(obj kinds.Object, policies *admit.Policies, census *replicas.Census) (warnings []string) {
	stored := obj.GetResourceVersion() != ""
	switch o := obj.(type) {
	case *corev1.Namespace:
		o.Labels = labels.Merge(o.Labels, labels.Set{corev1.LabelMetadataName: o.Name})
	case *corev1.Node:
		if o.Status.Allocatable == nil {
			o.Status.Allocatable = o.Status.Capacity
		}
		if !stored { // its kubelet would add this
			o.Labels = labels.Merge(labels.Set{corev1.LabelHostname: o.Name}, o.Labels)
		}
		if !stored && len(o.Status.Conditions) == 0 { // written by hand, and meant to be running
			o.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		}
	case *corev1.PersistentVolumeClaim:
		if o.Spec.VolumeName == "" {
			policies.Claim(o)
		}
	case *appsv1.DaemonSet:
		// Dumps often lack the classes, and a daemon's priority changes no plan.
		if warnings = policies.Pod(o.Namespace, o.Spec.Template.Labels, &o.Spec.Template.Spec); o.Spec.Template.Spec.RuntimeClassName != nil {
			return warnings
		}
	case *corev1.Pod:
		if o.Spec.NodeName == "" {
			o.Status.Phase = cmp.Or(o.Status.Phase, corev1.PodPending)
		}
		if stored {
			return policies.Stored(&o.Spec)
		}
		census.EphemeralClaims(o)
		return policies.Pod(o.Namespace, o.Labels, &o.Spec)
	}
	return nil
}
