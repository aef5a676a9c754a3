// Package telemetry holds the controller's Prometheus metrics.
package telemetry

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// Metrics has our own series, and those of the stock autoscaler that alerts and
// dashboards rely on.
type Metrics struct {
	Registry *prometheus.Registry
	// ConfigValid and Leader are 1 or 0.
	ConfigValid, Leader prometheus.Gauge

	latest atomic.Pointer[standing]

	decision                             prometheus.Histogram
	planned, landed, bought              prometheus.Counter
	removed, evicted, failures, backoffs *prometheus.CounterVec

	stockEvicted, stockFailedUp, stockSkipped, stockErrors *prometheus.CounterVec
	stockActivity                                          *prometheus.GaugeVec
}

// New registers the metrics in a registry of their own.
func New() *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry()}
	m.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{&m.latest})
	with := promauto.With(m.Registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.ConfigValid = with.NewGauge(prometheus.GaugeOpts{Name: "archscaler_config_valid", Help: "Whether the latest version of the config is in force."})
	m.Leader = with.NewGauge(prometheus.GaugeOpts{Name: "archscaler_leader", Help: "Whether this replica makes the plans."})
	m.decision = with.NewHistogram(prometheus.HistogramOpts{
		Name: "archscaler_decision_duration_seconds", Help: "Time to make one plan.", Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 12),
	})
	m.planned = counters("archscaler_pods_planned_total", "Pods planned for new nodes that have since arrived.").WithLabelValues()
	m.landed = counters("archscaler_pods_landed_as_planned_total", "Those of the planned pods that landed on their node.").WithLabelValues()
	m.evicted = counters("archscaler_evictions_total", "Pods evicted.", "reason")
	m.failures = counters("archscaler_failed_writes_total", "Writes to the API server that failed.", "action")
	m.backoffs = counters("archscaler_pool_failures_total", "Failures that start or fall into a pool's backoff.", "pool", "reason")

	m.bought = counters("cluster_autoscaler_scaled_up_nodes_total", "Nodes bought.").WithLabelValues()
	m.removed = counters("cluster_autoscaler_scaled_down_nodes_total", "Nodes removed.", "reason")
	m.stockEvicted = counters("cluster_autoscaler_evicted_pods_total", "Pods evicted.", "eviction_result")
	m.stockFailedUp = counters("cluster_autoscaler_failed_scale_ups_total", "Scale-ups that failed.", "reason")
	m.stockSkipped = counters("cluster_autoscaler_skipped_scale_events_count", "Passes in which a limit kept pods pending.", "direction", "reason")
	m.stockErrors = counters("cluster_autoscaler_errors_total", "Errors.", "type")
	m.stockActivity = with.NewGaugeVec(prometheus.GaugeOpts{Name: "cluster_autoscaler_last_activity", Help: "Unix time of the last pass."}, []string{"activity"})

	// A rate misses the first step of a series that does not start at zero.
	for _, reason := range stockRemovalReasons {
		m.removed.WithLabelValues(reason)
	}
	for _, reason := range stockLimitReasons {
		m.stockSkipped.WithLabelValues("up", reason)
	}
	for _, reason := range stockFailureReasons {
		m.stockFailedUp.WithLabelValues(reason)
	}
	m.stockEvicted.WithLabelValues("succeeded")
	m.stockErrors.WithLabelValues("apiCallError")
	return m
}

// The stock autoscaler's label values.
var (
	stockRemovalReasons = map[plan.RemovalReason]string{
		plan.Empty: "empty", plan.Underused: "underutilized", plan.Replaced: "replaced", plan.Unready: "unready",
	}
	stockLimitReasons   = map[string]string{"cores": "CpuResourceLimit", "memory": "MemoryResourceLimit"}
	stockFailureReasons = map[string]string{plan.EventFailedToScaleUp: "cloudProviderError", plan.EventScaleUpTimedOut: "timeout"}
)

// Planned records one pass.
func (m *Metrics) Planned(snapshot *cluster.Snapshot, p *plan.Plan, took time.Duration) {
	m.latest.Store(&standing{snapshot, p})
	m.decision.Observe(took.Seconds())
	m.stockActivity.WithLabelValues("main").SetToCurrentTime()
	m.stockActivity.WithLabelValues("autoscaling").SetToCurrentTime()
	for _, key := range p.LimitsReached {
		if reason, known := stockLimitReasons[key]; known {
			m.stockSkipped.WithLabelValues("up", reason).Inc()
		}
	}
}

// Forget drops the gauges of the last pass, which only a leader may show.
func (m *Metrics) Forget() { m.latest.Store(nil) }

// Acted records what a step's actions say of the past.
func (m *Metrics) Acted(actions plan.Actions) {
	m.planned.Add(float64(actions.Planned))
	m.landed.Add(float64(actions.Landed))
	for _, event := range actions.Events {
		if event.Warning && !strings.HasPrefix(event.Reason, plan.EventScaleDown) {
			m.backoffs.WithLabelValues(event.Object.Name, event.Reason).Inc()
		}
		if reason, known := stockFailureReasons[event.Reason]; known {
			m.stockFailedUp.WithLabelValues(reason).Inc()
		}
	}
}

// Bought counts new nodes.
func (m *Metrics) Bought(nodes int) { m.bought.Add(float64(nodes)) }

// Removed counts a node that went.
func (m *Metrics) Removed(reason plan.RemovalReason) {
	m.removed.WithLabelValues(stockRemovalReasons[reason]).Inc()
}

// Evicted counts an eviction.
func (m *Metrics) Evicted(reason string) {
	m.evicted.WithLabelValues(reason).Inc()
	m.stockEvicted.WithLabelValues("succeeded").Inc()
}

// Failed counts a write that failed.
func (m *Metrics) Failed(action string) {
	m.failures.WithLabelValues(action).Inc()
	m.stockErrors.WithLabelValues("apiCallError").Inc()
}
