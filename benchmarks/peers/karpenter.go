package main

import (
	"context"
	"errors"
	"flag"
	"math"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/archscaler/archscaler/benchmarks/internal/scenario"
	"github.com/archscaler/archscaler/benchmarks/peers/internal/results"
)

// karpenter is a scenario in Karpenter's terms.
type karpenter struct {
	market
	options       options.Options
	pods, daemons []*corev1.Pod
}

func newKarpenter(s scenario.Scenario) (*karpenter, error) {
	log.SetLogger(logr.Discard())
	k := &karpenter{}
	flags := &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	k.options.AddFlags(flags)
	if err := k.options.Parse(flags); err != nil {
		return nil, err
	}
	// A plan with no pods tells what archscaler takes each pool's nodes to be.
	for _, pool := range (scenario.Scenario{}).Plan(s.Prepare()).Pools {
		if pool.Replicas > 0 {
			return nil, errors.New("pool " + pool.Name + " has machines, and only empty pools can be compared")
		}
		k.offer(pool.Pool)
	}
	for _, pod := range s.Pods {
		pod = pod.DeepCopy()
		pod.UID = types.UID(pod.Namespace + "/" + pod.Name)
		k.pods = append(k.pods, pod)
	}
	for _, object := range s.Setting {
		if set, ok := object.(*appsv1.DaemonSet); ok {
			pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
			pod.Namespace, pod.Name = set.Namespace, set.Name
			k.daemons = append(k.daemons, pod)
		}
	}
	return k, nil
}

// run times Solve alone, as Karpenter's own benchmark does.
func (k *karpenter) run(ctx context.Context) (results.Run, error) {
	ctx = options.ToContext(ctx, &k.options)
	scheduler, err := k.newScheduler(ctx)
	if err != nil {
		return results.Run{}, err
	}
	seconds := startClock()
	solved, err := scheduler.Solve(ctx, k.pods)
	run := results.Run{Seconds: seconds(), Unplaced: len(solved.PodErrors)}
	for _, claim := range solved.NewNodeClaims {
		run.HourlyCost += cheapestOption(claim)
	}
	run.HourlyCost = math.Round(run.HourlyCost*1e6) / 1e6
	return run, err
}

// newScheduler passes the options that Karpenter's provisioner would.
func (k *karpenter) newScheduler(ctx context.Context) (*scheduling.Scheduler, error) {
	settings := []scheduling.Options{
		scheduling.DisableReservedCapacityFallback,
		scheduling.NumConcurrentReconciles(int(math.Ceil(float64(k.options.CPURequests) / 1000))),
		scheduling.MinValuesPolicy(k.options.MinValuesPolicy),
	}
	client := fake.NewFakeClient()
	cluster := state.NewCluster(clock.RealClock{}, client, nil)
	topology, err := scheduling.NewTopology(ctx, client, cluster, nil, k.nodePools, k.instanceTypes, k.pods, settings...)
	if err != nil {
		return nil, err
	}
	return scheduling.NewScheduler(ctx, client, k.nodePools, cluster, nil, topology, k.instanceTypes, k.daemons,
		events.NewRecorder(&record.FakeRecorder{}), clock.RealClock{}, nil, nil, settings...), nil
}

func cheapestOption(claim *scheduling.NodeClaim) float64 {
	price := math.Inf(1)
	for _, option := range claim.InstanceTypeOptions {
		for _, offering := range option.Offerings.Compatible(claim.Requirements) {
			price = min(price, offering.Price)
		}
	}
	return price
}
