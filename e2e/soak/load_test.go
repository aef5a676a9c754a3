//go:build soak

package soak

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

type workload struct {
	name string
	// replicas is the size of a steady workload, and the greatest of a changing one.
	replicas int32
	// minAvailable is that of its disruption budget, if it has one.
	minAvailable int32
	options      []harness.PodOption
}

// Steady workloads with a promise other than a budget.
const (
	pair      = "pair"      // always has a Ready pod
	protected = "protected" // is never evicted
)

var eitherArch = harness.Arch("amd64", "arm64")

// steady workloads keep their size, so whatever happens to their pods is the controller's doing.
var steady = []workload{
	{"api", 5, 4, []harness.PodOption{eitherArch, harness.Requests("700m", "1Gi")}},
	{"quorum", 3, 2, []harness.PodOption{eitherArch, harness.Requests("300m", "2Gi"), harness.OnePerNode}},
	{"zonal", 4, 2, []harness.PodOption{eitherArch, harness.Requests("400m", "512Mi"), harness.SpreadOverZones}},
	{pair, 2, 0, []harness.PodOption{eitherArch, harness.Requests("500m", "512Mi")}},
	{protected, 1, 0, []harness.PodOption{eitherArch, harness.Annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")}},
}

var changing = []workload{
	{"web", 20, 0, []harness.PodOption{eitherArch, harness.Requests("900m", "1Gi")}},
	{"legacy", 10, 0, []harness.PodOption{harness.Arch("amd64"), harness.Requests("1500m", "2Gi")}},
	{"batch", 6, 0, []harness.PodOption{harness.Arch("arm64"), harness.Requests("3", "4Gi")}},
	{"cache", 8, 0, []harness.PodOption{eitherArch, harness.Requests("200m", "5Gi"), harness.SpreadOverZones}},
	{"edge", 6, 0, []harness.PodOption{eitherArch, harness.OnePerNode, harness.Annotated(cloud.StopAnnotation, (8 * time.Second).String())}},
}

func steadyPods() (n int) {
	for _, w := range steady {
		n += int(w.replicas)
	}
	return n
}

func (s *soak) createWorkloads() {
	s.Create(harness.DaemonSet("agent", harness.Tolerating("")))
	for _, w := range changing {
		s.Create(harness.Deployment(w.name, 0, w.options...))
	}
	for _, w := range steady {
		s.Create(harness.Deployment(w.name, w.replicas, w.options...))
		if w.minAvailable > 0 {
			s.Create(harness.Budget(w.name, w.minAvailable))
		}
	}
	s.AwaitReady("", steadyPods())
}

func (s *soak) resize(app string, replicas int32) {
	deployment := &appsv1.Deployment{ObjectMeta: harness.Deployment(app, 0).ObjectMeta}
	s.Edit(deployment, func() { deployment.Spec.Replicas = &replicas })
}
