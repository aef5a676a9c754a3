// Package core is the controller: it watches a cluster, plans whenever something
// changes, and carries the plans out.
package core

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/core/internal/telemetry"
	"github.com/archscaler/archscaler/core/prices"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// Options say where and how a controller runs.
type Options struct {
	Cluster *rest.Config
	// Namespace holds the pools, the ConfigMaps and the lease.
	Namespace  string
	ClusterAPI source.ClusterAPI
	// ConfigFile, if set, is read in place of the ConfigMap.
	ConfigFile string
	Prices     prices.Sources
	// DryRun logs plans and writes nothing, not even a lease or an event.
	DryRun      bool
	LeaderElect bool
	// MetricsAddress also serves the health endpoints. "0" turns both off.
	MetricsAddress string
	// ReportAddress, if set, serves the latest plan as a web page.
	ReportAddress string
	// WebhookAddress, if set, serves the admission webhook with the tls.crt and
	// tls.key in WebhookCertDir.
	WebhookAddress, WebhookCertDir string
	Log                            *slog.Logger
}

// A batch is nominated with one request a pod, which at the client's default
// rate would take minutes. The server's own flow control still applies.
const (
	clientQPS   = 300
	clientBurst = 600
)

type controller struct {
	Options
	kube    kubernetes.Interface
	scaler  nodepools.Scaler
	events  record.EventRecorder
	metrics *telemetry.Metrics

	store    *cluster.Store
	watch    *source.Watch
	settings *settings
	prices   *prices.Tracker
	images   *images
	// latest is nil unless this replica leads.
	latest atomic.Pointer[datedPlan]
	// heartbeat is when the loop last came round, in Unix seconds. It is 0 until
	// the cluster has been read.
	heartbeat atomic.Int64
}

func newController(options Options) *controller {
	options.Cluster = rest.CopyConfig(options.Cluster)
	options.Cluster.QPS, options.Cluster.Burst = clientQPS, clientBurst
	store := cluster.NewStore(machineapi.NewInventory(), clusterapi.NewInventory(options.ClusterAPI.ClusterName))
	c := &controller{Options: options, metrics: telemetry.New(), store: store}
	c.store.MarkComplete()
	return c
}

// Run runs a controller until ctx ends.
func Run(ctx context.Context, options Options) error {
	c := newController(options)
	stopEvents, err := c.connect()
	if err != nil {
		return err
	}
	defer stopEvents()
	if c.images, err = newImages(ctx, c); err != nil {
		return err
	}
	defer c.images.close()
	if c.settings, err = newSettings(c); err != nil {
		return err
	}
	if c.prices, err = prices.NewTracker(c.Prices); err != nil {
		return err
	}
	stopServing, err := c.serve()
	if err != nil {
		return err
	}
	defer stopServing()
	stopPage, err := c.servePage()
	if err != nil {
		return err
	}
	defer stopPage()
	if err := c.startWatch(ctx, source.Tee{c.store, c.images.keeper}); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer c.watch.Stop()
	// No pod may be admitted or let go on the default config.
	c.settings.refresh(c.store.Snapshot())
	defer c.serveWebhook(ctx)()

	c.Log.Info("started", "namespace", c.Namespace, "dryRun", c.DryRun)
	defer c.Log.Info("stopped")
	if c.DryRun || !c.LeaderElect {
		c.lead(ctx, context.WithoutCancel(ctx))
		return nil
	}
	return c.standForElection(ctx)
}

func (c *controller) connect() (stopEvents func(), err error) {
	builtin := rest.CopyConfig(c.Cluster)
	builtin.ContentType = runtime.ContentTypeProtobuf
	if c.kube, err = kubernetes.NewForConfig(builtin); err != nil {
		return nil, err
	}
	if c.scaler, err = newScalers(c.Options); err != nil {
		return nil, err
	}
	sinks, err := newEventSinks(builtin, c.management())
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster()
	if !c.DryRun {
		broadcaster.StartRecordingToSink(sinks)
	}
	c.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "archscaler"})
	return broadcaster.Shutdown, nil
}

func (c *controller) startWatch(ctx context.Context, sink source.Sink) error {
	live, err := source.Connect(ctx, c.Cluster, c.Namespace, source.WithClusterAPI(c.ClusterAPI))
	if err != nil {
		return err
	}
	if c.watch, err = live.Watch(ctx, sink); err != nil {
		return fmt.Errorf("watch the cluster: %w", err)
	}
	c.beat()
	return nil
}

// refresh reports whether the config or the prices have changed. It never waits.
func (c *controller) refresh(ctx context.Context, snapshot *cluster.Snapshot) bool {
	reconfigured := c.settings.refresh(snapshot)
	return c.prices.Update(ctx, snapshot, c.settings.config.Pricing.AWS, time.Now()) || reconfigured
}

func (c *controller) beat() { c.heartbeat.Store(time.Now().Unix()) }
