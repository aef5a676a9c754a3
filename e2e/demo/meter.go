package main

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/pricing"
)

// reading is the cluster at one moment. DaemonSet pods are left out.
type reading struct {
	placed, pending int
	untried         int // pending pods that the scheduler has yet to look at
	missing         int // replicas of Deployments that have no pod yet
	booting         int // instances whose node is not Ready
	nodes           []billedNode
}

type billedNode struct {
	name, pool, instanceType, arch string
	price                          pricing.Price
}

func (r reading) hourly() (usd float64) {
	for _, node := range r.nodes {
		usd += node.price.Hourly
	}
	return usd
}

// meter reads from caches, so that measuring does not slow what is measured.
type meter struct {
	cloud       *cloud.Cloud
	pods        corelisters.PodLister
	deployments appslisters.DeploymentLister
}

func startMeter(ctx context.Context, c *testcluster.Cluster) (*meter, error) {
	factory := informers.NewSharedInformerFactory(c.Kube, 0)
	m := &meter{cloud: c.Cloud, pods: factory.Core().V1().Pods().Lister(), deployments: factory.Apps().V1().Deployments().Lister()}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return m, ctx.Err()
}

func (m *meter) read() reading {
	var r reading
	pods, _ := m.pods.List(labels.Everything()) // a cache cannot fail
	for _, pod := range pods {
		switch {
		case cloud.OfDaemonSet(pod) || pod.DeletionTimestamp != nil:
		case pod.Spec.NodeName != "":
			r.placed++
		default:
			r.pending++
			if len(pod.Status.Conditions) == 0 {
				r.untried++
			}
		}
	}
	deployments, _ := m.deployments.List(labels.Everything())
	for _, d := range deployments {
		r.missing += int(max(0, *d.Spec.Replicas-d.Status.Replicas))
	}
	for _, instance := range m.cloud.Instances() {
		node, err := m.cloud.Node(instance.Node)
		if err != nil || cloud.Readiness(node) != corev1.ConditionTrue {
			r.booting++
		}
		if err == nil {
			r.nodes = append(r.nodes, billedNode{node.Name, instance.Pool, instance.Type, node.Labels[corev1.LabelArchStable], priceOf(instance)})
		}
	}
	return r
}

func priceOf(i cloud.Instance) pricing.Price {
	offer := pricing.Offer{Provider: "aws", InstanceType: i.Type, Region: i.Region, Zone: i.Zone, Spot: i.Spot}
	return pricing.Builtin().Price(offer, pricing.Builtin().Shape(offer), pricing.DefaultOptions())
}

// settling follows readings until no pod is pending and the nodes have stopped changing.
type settling struct {
	last reading
	// placedAfter is when the last pending pod got a node, and changedAfter when a node last came or went.
	placedAfter, changedAfter time.Duration
}

func (s *settling) add(elapsed time.Duration, r reading) {
	if s.last.pending > 0 && r.pending == 0 {
		s.placedAfter = elapsed
	}
	if r.booting > 0 || !slices.Equal(r.nodes, s.last.nodes) {
		s.changedAfter = elapsed
	}
	s.last = r
}

func (s *settling) settled(elapsed, quiet time.Duration) bool {
	return s.last.pending == 0 && s.last.missing == 0 && elapsed-s.changedAfter >= quiet
}
