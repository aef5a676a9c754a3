package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/operator/internal/stock"
)

// recheck bounds how late a new CRD or PriorityClass is noticed. Neither is watched.
const recheck = time.Minute

// clusterReconciler turns the ClusterAutoscaler into a config and a Deployment.
type clusterReconciler struct {
	api      client.Client
	options  Options
	reporter *reporter
	// watchDescheduler is nil once it has succeeded.
	watchDescheduler func() error
}

func (r *clusterReconciler) register(mgr manager.Manager) error {
	on := func(names ...string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, changed client.Object) []reconcile.Request {
			if !slices.Contains(names, changed.GetName()) {
				return nil
			}
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: stock.ClusterAutoscalerName}}}
		})
	}
	c, err := builder.ControllerManagedBy(mgr).WithOptions(promptRetries()).
		For(newObject(stock.ClusterAutoscaler)).
		Watches(&appsv1.Deployment{}, on(deploymentName, stockOperator.Name)).
		Watches(&corev1.ConfigMap{}, on(config.ConfigMapName, nodepools.PrioritiesConfigMap), builder.OnlyMetadata).
		Build(r)
	r.watchDescheduler = func() error {
		kind := stock.KubeDescheduler
		if _, err := r.api.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); err != nil {
			return err
		}
		return c.Watch(source.Kind[client.Object](mgr.GetCache(), newObject(kind), on(stock.KubeDeschedulerName)))
	}
	return err
}

// Reconcile implements reconcile.Reconciler.
func (r *clusterReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if r.watchDescheduler != nil {
		if err := r.watchDescheduler(); err == nil {
			r.watchDescheduler = nil
		} else if !meta.IsNoMatchError(err) {
			return reconcile.Result{}, fmt.Errorf("watch KubeDescheduler objects: %w", err)
		}
	}
	var found findings
	autoscaler := newObject(stock.ClusterAutoscaler)
	err := r.reconcile(ctx, request.NamespacedName, autoscaler, &found)
	r.reporter.report(ctx, request, autoscaler, found, err)
	if err != nil || autoscaler.GetUID() == "" {
		return retry(err)
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

func (r *clusterReconciler) reconcile(ctx context.Context, key client.ObjectKey, autoscaler *unstructured.Unstructured, found *findings) error {
	// The Deployment is read first, and written on condition that it is unchanged.
	// So if its owner turns out to be alive, no write undoes the garbage collector's.
	var current appsv1.Deployment
	if err := r.api.Get(ctx, client.ObjectKey{Namespace: r.options.Namespace, Name: deploymentName}, &current); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := r.api.Get(ctx, key, autoscaler); err != nil {
		return client.IgnoreNotFound(err)
	}
	if key.Name != stock.ClusterAutoscalerName {
		found.warn(autoscaler, "Ignored", "only the ClusterAutoscaler named %s counts", stock.ClusterAutoscalerName)
		return nil
	}
	if autoscaler.GetDeletionTimestamp() != nil {
		if collecting(autoscaler) || !metav1.IsControlledBy(&current, autoscaler) {
			return nil
		}
		return r.stop(ctx, &current) // someone's finalizer holds the owner, perhaps for long
	}
	if yield, err := stockIsReady(ctx, r.api); err != nil {
		return err
	} else if yield {
		found.warn(autoscaler, "StandingDown", standingDown)
		return r.stop(ctx, &current)
	}
	if configured, err := r.configure(ctx, autoscaler, found); !configured {
		return err
	}
	return r.start(ctx, autoscaler, &current, found)
}

// collecting reports whether the garbage collector is deleting or orphaning the owner's dependents.
func collecting(owner metav1.Object) bool {
	return slices.ContainsFunc(owner.GetFinalizers(), func(finalizer string) bool {
		return finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
	})
}

// start applies the Deployment. The current one is empty if there is none.
func (r *clusterReconciler) start(ctx context.Context, owner *unstructured.Unstructured, current *appsv1.Deployment, found *findings) error {
	want := deployment(r.options, owner)
	switch {
	case current.UID == "":
	case !ours(current):
		found.warn(owner, "NameTaken", "the Deployment %s is someone else's, and is left alone", deploymentName)
		return nil
	case current.DeletionTimestamp != nil:
		return nil
	default:
		want.WithUID(current.UID).WithResourceVersion(current.ResourceVersion)
	}
	if err := r.api.Apply(ctx, want, client.ForceOwnership); err != nil {
		return fmt.Errorf("apply the Deployment %s: %w", deploymentName, err)
	}
	found.inform(owner, "Deployed", "the Deployment %s/%s runs %s", r.options.Namespace, deploymentName, r.options.Image)
	return nil
}

func (r *clusterReconciler) stop(ctx context.Context, current *appsv1.Deployment) error {
	if !ours(current) || current.DeletionTimestamp != nil {
		return nil
	}
	err := r.api.Delete(ctx, current, client.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Deployment %s: %w", deploymentName, err)
	}
	return nil
}
