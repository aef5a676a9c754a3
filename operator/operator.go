// Package operator runs archscaler from OpenShift's ClusterAutoscaler,
// MachineAutoscaler and KubeDescheduler objects. It adds no API of its own.
package operator

import (
	"context"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/archscaler/archscaler/operator/internal/stock"
)

// operatorName is that of the lease, the field manager and the events' source.
const operatorName = "archscaler-operator"

// Options say what the operator runs, and where.
type Options struct {
	// Namespace holds the pools, the MachineAutoscalers and all that the operator makes.
	Namespace string
	// Image and ServiceAccount are those of the controller's pods.
	Image, ServiceAccount string
	LeaderElect           bool
	// MetricsAddress serves /metrics, /healthz and /readyz. "0" turns it off.
	MetricsAddress string
}

// Run reconciles until ctx ends. It logs through controller-runtime's logger.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	// Each reconciler has one request open at a time. The default of 5 a second
	// would take a minute over a hundred pools.
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandlerWithContext = log.NewKubeAPIWarningLogger(log.KubeAPIWarningLoggerOptions{Deduplicate: true})
	// Reads bypass the cache, which only says when to look: a stale copy could
	// show an object as alive whose dependents are already being collected.
	api, err := client.New(config, client.Options{FieldOwner: operatorName})
	if err != nil {
		return err
	}
	if err := requireKinds(api.RESTMapper(), stock.ClusterAutoscaler, stock.MachineAutoscaler, machineSetKind); err != nil {
		return err
	}
	mgr, err := manager.New(config, o.manager())
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events(metav1.NamespaceAll)})
	recorder := events.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: operatorName})

	if err := (&clusterReconciler{api: api, options: o, reporter: newReporter(recorder)}).register(mgr); err != nil {
		return err
	}
	if err := (&boundsReconciler{api: api, reporter: newReporter(recorder)}).register(mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func requireKinds(mapper meta.RESTMapper, kinds ...schema.GroupVersionKind) error {
	for _, kind := range kinds {
		if _, err := mapper.RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
			return fmt.Errorf("the cluster does not serve %s in %s: the operator needs its CRD", kind.Kind, kind.GroupVersion())
		} else if err != nil {
			return fmt.Errorf("ask the cluster for %s: %w", kind.GroupVersion(), err)
		}
	}
	return nil
}

func (o Options) manager() manager.Options {
	home := cache.ByObject{Namespaces: map[string]cache.Config{o.Namespace: {}}}
	alive := healthz.CheckHandler{Checker: healthz.Ping}
	return manager.Options{
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&appsv1.Deployment{}:               {Namespaces: map[string]cache.Config{o.Namespace: {}, stockOperator.Namespace: {}}},
				&corev1.ConfigMap{}:                home,
				newObject(stock.MachineAutoscaler): home,
				newMachineSet():                    home,
			},
		},
		Metrics: metricsserver.Options{
			BindAddress:   o.MetricsAddress,
			ExtraHandlers: map[string]http.Handler{"/healthz": alive, "/readyz": alive},
		},
		LeaderElection:                o.LeaderElect,
		LeaderElectionID:              operatorName,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
	}
}

// promptRetries caps the backoff, which by default grows to a quarter of an hour.
func promptRetries() controller.Options {
	return controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 5*time.Second)}
}

// retry keeps conflicts out of the log: every write is conditional, so they are routine.
func retry(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}

var stockOperator = client.ObjectKey{Namespace: "openshift-machine-api", Name: "cluster-autoscaler-operator"}

const standingDown = "archscaler's operator stands down while the Deployment openshift-machine-api/cluster-autoscaler-operator is Ready"

// stockIsReady reports whether OpenShift's operator is acting on the same objects.
func stockIsReady(ctx context.Context, api client.Reader) (bool, error) {
	var deployment appsv1.Deployment
	err := api.Get(ctx, stockOperator, &deployment)
	return deployment.Status.ReadyReplicas > 0, client.IgnoreNotFound(err)
}
