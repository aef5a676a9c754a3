package telemetry

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// standing is the outcome of the latest pass.
type standing struct {
	snapshot *cluster.Snapshot
	plan     *plan.Plan
}

// gauges reads the latest pass at each scrape, so that the series of a pool end with it.
type gauges struct{ latest *atomic.Pointer[standing] }

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	poolCost    = describe("archscaler_hourly_cost_usd", "What a pool's machines cost.", "pool", "arch")
	poolSize    = describe("archscaler_pool_replicas", "A pool's replicas.", "pool", "arch")
	poolBackoff = describe("archscaler_pool_backoff", "Whether a pool is backing off.", "pool")
	poolPaused  = describe("archscaler_pool_paused", "Whether a pool is left alone.", "pool")
	priceAge    = describe("archscaler_price_age_seconds", "Time since the cloud stated a pool's price, where it did.", "pool", "origin")
	plannedCost = describe("archscaler_planned_hourly_cost_usd", "What the managed pools cost once the plan is carried out.")
	boundRatio  = describe("archscaler_cost_to_bound_ratio", "The planned cost over its lower bound.")
	unplaced    = describe("archscaler_unplaceable_pods", "Pending pods for which the plan has no place.")
	kept        = describe("archscaler_kept_nodes", "Nodes that stay.", "reason")

	stockSafe     = describe("cluster_autoscaler_cluster_safe_to_autoscale", "Whether scaling is not paused.")
	stockNodes    = describe("cluster_autoscaler_nodes_count", "Nodes.", "state")
	stockPending  = describe("cluster_autoscaler_unschedulable_pods_count", "Pods that the scheduler cannot place.", "type")
	stockUnneeded = describe("cluster_autoscaler_unneeded_nodes_count", "Nodes that are planned to go.")
)

func (gauges) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		poolCost, poolSize, poolBackoff, poolPaused, priceAge, plannedCost, boundRatio, unplaced, kept,
		stockSafe, stockNodes, stockPending, stockUnneeded,
	} {
		ch <- desc
	}
}

func (g gauges) Collect(ch chan<- prometheus.Metric) {
	s := g.latest.Load()
	if s == nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for _, pool := range s.plan.Pools {
		gauge(poolCost, pool.HourlyCost, pool.Name, pool.Arch)
		gauge(poolSize, float64(pool.Replicas), pool.Name, pool.Arch)
		gauge(poolBackoff, truth(!pool.BackoffUntil.IsZero()), pool.Name)
		gauge(poolPaused, truth(pool.Paused != ""), pool.Name)
		if price := pool.Price; !price.Fetched.IsZero() {
			gauge(priceAge, time.Since(price.Fetched).Seconds(), pool.Name, string(price.Origin))
		}
	}
	gauge(plannedCost, s.plan.HourlyCost.After)
	gauge(boundRatio, s.plan.HourlyCost.Ratio())
	gauge(unplaced, float64(len(s.plan.Unschedulable)))
	for reason, count := range s.keptNodes() {
		gauge(kept, count, string(reason))
	}
	gauge(stockSafe, truth(s.plan.Paused == ""))
	gauge(stockUnneeded, float64(len(s.plan.ScaleDown)))
	gauge(stockPending, s.unschedulablePods(), "unschedulable")
	for state, count := range s.nodeStates() {
		gauge(stockNodes, count, state)
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s *standing) keptNodes() map[plan.StayReason]float64 {
	counts := map[plan.StayReason]float64{}
	for _, node := range s.plan.Nodes {
		if node.Stays.Reason != "" {
			counts[node.Stays.Reason]++
		}
	}
	return counts
}

func (s *standing) unschedulablePods() (count float64) {
	for pod := range cluster.Pods(s.snapshot.Pending) {
		count += truth(pod.Unschedulable)
	}
	return count
}

func (s *standing) nodeStates() map[string]float64 {
	counts := map[string]float64{"ready": 0, "unready": 0, "notStarted": 0, "unregistered": 0, "longUnregistered": 0}
	booting := map[string]bool{}
	for _, node := range s.plan.Nodes {
		switch registered := s.snapshot.Node(node.Name) != nil; {
		case registered:
			booting[node.Name] = node.State == plan.Booting
		case node.State == plan.Booting:
			counts["unregistered"]++
		case node.State == plan.Failed:
			counts["longUnregistered"]++
		}
	}
	for _, node := range s.snapshot.Nodes {
		switch {
		case booting[node.Name]:
			counts["notStarted"]++
		case node.Ready:
			counts["ready"]++
		default:
			counts["unready"]++
		}
	}
	return counts
}
