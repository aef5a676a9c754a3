package operator

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/archscaler/archscaler/nodepools/machineapi"
	"github.com/archscaler/archscaler/operator/internal/stock"
)

// These are the stock operator's own, so either can finish what the other began.
const (
	targetFinalizer   = "machinetarget.autoscaling.openshift.io"
	ownerAnnotation   = "autoscaling.openshift.io/machineautoscaler"
	minSizeAnnotation = "machine.openshift.io/cluster-api-autoscaler-node-group-min-size"
	maxSizeAnnotation = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"
)

var machineSetKind = machinev1.GroupVersion.WithKind("MachineSet")

func newMachineSet() *metav1.PartialObjectMetadata {
	set := &metav1.PartialObjectMetadata{}
	set.SetGroupVersionKind(machineSetKind)
	return set
}

// boundsReconciler keeps each MachineAutoscaler's bounds on its target.
type boundsReconciler struct {
	api      client.Client
	cache    client.Reader
	reporter *reporter
}

func (r *boundsReconciler) register(mgr manager.Manager) error {
	r.cache = mgr.GetCache()
	return builder.ControllerManagedBy(mgr).WithOptions(promptRetries()).
		For(newObject(stock.MachineAutoscaler)).
		Watches(newObject(stock.MachineAutoscaler), r.wake(func(rival client.Object, target string) bool {
			return targetOf(rival.(*unstructured.Unstructured)) == target
		})).
		Watches(newMachineSet(), r.wake(func(set client.Object, target string) bool {
			return set.GetName() == target
		}), builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		Watches(&appsv1.Deployment{}, r.wake(func(deployment client.Object, _ string) bool {
			return client.ObjectKeyFromObject(deployment) == stockOperator
		})).
		Complete(r)
}

// wake queues the MachineAutoscalers whose target a change concerns.
func (r *boundsReconciler) wake(concerns func(changed client.Object, target string) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		all := newList(stock.MachineAutoscaler)
		if err := r.cache.List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "list MachineAutoscalers")
		}
		for _, autoscaler := range all.Items {
			if concerns(changed, targetOf(&autoscaler)) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&autoscaler)})
			}
		}
		return requests
	})
}

// Reconcile implements reconcile.Reconciler.
func (r *boundsReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var found findings
	autoscaler := newObject(stock.MachineAutoscaler)
	err := r.api.Get(ctx, request.NamespacedName, autoscaler)
	if err == nil {
		err = r.reconcile(ctx, autoscaler, &found)
	}
	err = client.IgnoreNotFound(err)
	r.reporter.report(ctx, request, autoscaler, found, err)
	return retry(err)
}

// reconcile notes a target on the MachineAutoscaler before it annotates it, and
// forgets it only once it is clean, so a restart can always take the bounds off.
func (r *boundsReconciler) reconcile(ctx context.Context, autoscaler *unstructured.Unstructured, found *findings) error {
	if yield, err := stockIsReady(ctx, r.api); err != nil {
		return err
	} else if yield {
		found.inform(autoscaler, "StandingDown", standingDown)
		return nil
	}
	if autoscaler.GetDeletionTimestamp() != nil {
		return r.finalize(ctx, autoscaler)
	}
	if last := lastTargetOf(autoscaler); last != targetOf(autoscaler) {
		if err := r.release(ctx, autoscaler, last); err != nil {
			return err
		}
	}
	target, minSize, maxSize, err := machineapi.AutoscalerBounds(autoscaler)
	if err != nil {
		found.warn(autoscaler, "Invalid", "%v", err)
		return nil
	}
	if err := r.remember(ctx, autoscaler, target); err != nil {
		return err
	}
	set, err := r.machineSet(ctx, autoscaler.GetNamespace(), target)
	if err != nil {
		return err
	}
	if set == nil || set.DeletionTimestamp != nil {
		found.warn(autoscaler, "NoTarget", "there is no MachineSet %q", target)
		return nil
	}
	if held, err := r.heldByRival(ctx, autoscaler, set); err != nil {
		return err
	} else if held {
		found.warn(autoscaler, "TargetTaken", "MachineSet %s has the bounds of MachineAutoscaler %s", target, set.Annotations[ownerAnnotation])
		return nil
	}
	return r.annotate(ctx, set, labels.Merge(set.Annotations, labels.Set{
		ownerAnnotation:   ownerName(autoscaler),
		minSizeAnnotation: strconv.Itoa(minSize),
		maxSizeAnnotation: strconv.Itoa(maxSize),
	}))
}

func (r *boundsReconciler) finalize(ctx context.Context, autoscaler *unstructured.Unstructured) error {
	for _, target := range []string{lastTargetOf(autoscaler), targetOf(autoscaler)} {
		if err := r.release(ctx, autoscaler, target); err != nil {
			return err
		}
	}
	if controllerutil.RemoveFinalizer(autoscaler, targetFinalizer) {
		return r.api.Update(ctx, autoscaler)
	}
	return nil
}

func (r *boundsReconciler) remember(ctx context.Context, autoscaler *unstructured.Unstructured, target string) error {
	if controllerutil.AddFinalizer(autoscaler, targetFinalizer) {
		if err := r.api.Update(ctx, autoscaler); err != nil {
			return err
		}
	}
	if lastTargetOf(autoscaler) == target {
		return nil
	}
	reference := map[string]string{"apiVersion": machineSetKind.GroupVersion().String(), "kind": machineSetKind.Kind, "name": target}
	if err := unstructured.SetNestedStringMap(autoscaler.Object, reference, "status", "lastTargetRef"); err != nil {
		return err
	}
	return r.api.Status().Update(ctx, autoscaler)
}

// release takes the bounds off a MachineSet, if they are this MachineAutoscaler's.
func (r *boundsReconciler) release(ctx context.Context, autoscaler *unstructured.Unstructured, target string) error {
	set, err := r.machineSet(ctx, autoscaler.GetNamespace(), target)
	if set == nil || set.Annotations[ownerAnnotation] != ownerName(autoscaler) {
		return err
	}
	kept := maps.Clone(set.Annotations)
	for _, key := range []string{ownerAnnotation, minSizeAnnotation, maxSizeAnnotation} {
		delete(kept, key)
	}
	return r.annotate(ctx, set, kept)
}

// heldByRival does not take the annotation's word: it is copied along with a
// MachineSet, and outlives a MachineAutoscaler whose finalizer was removed.
func (r *boundsReconciler) heldByRival(ctx context.Context, autoscaler *unstructured.Unstructured, set *metav1.PartialObjectMetadata) (bool, error) {
	owner := set.Annotations[ownerAnnotation]
	if owner == "" || owner == ownerName(autoscaler) {
		return false, nil
	}
	all := newList(stock.MachineAutoscaler)
	err := r.api.List(ctx, all, client.InNamespace(set.Namespace))
	for _, rival := range all.Items {
		if ownerName(&rival) == owner {
			return rival.GetDeletionTimestamp() == nil && targetOf(&rival) == set.Name, nil
		}
	}
	return false, err
}

// machineSet returns nil if there is none of that name.
func (r *boundsReconciler) machineSet(ctx context.Context, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return nil, nil
	}
	set := newMachineSet()
	if err := r.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, set); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return set, nil
}

func (r *boundsReconciler) annotate(ctx context.Context, set *metav1.PartialObjectMetadata, annotations map[string]string) error {
	if maps.Equal(set.Annotations, annotations) {
		return nil
	}
	patch := client.MergeFromWithOptions(set.DeepCopy(), client.MergeFromWithOptimisticLock{})
	set.Annotations = annotations
	if err := r.api.Patch(ctx, set, patch); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("annotate MachineSet %s: %w", set.Name, err)
	}
	return nil
}

func ownerName(autoscaler client.Object) string {
	return client.ObjectKeyFromObject(autoscaler).String()
}

func targetOf(autoscaler *unstructured.Unstructured) string {
	return machineSetAt(autoscaler, "spec", "scaleTargetRef")
}

func lastTargetOf(autoscaler *unstructured.Unstructured) string {
	return machineSetAt(autoscaler, "status", "lastTargetRef")
}

// machineSetAt returns the name in a reference, if that is to a MachineSet.
func machineSetAt(autoscaler *unstructured.Unstructured, path ...string) string {
	reference, _, _ := unstructured.NestedStringMap(autoscaler.Object, path...)
	if version := reference["apiVersion"]; reference["kind"] != machineSetKind.Kind || version != "" && version != machineSetKind.GroupVersion().String() {
		return ""
	}
	return reference["name"]
}
