package testcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineinformers "github.com/openshift/client-go/machine/informers/externalversions/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	policyinformers "k8s.io/client-go/informers/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/clusterapi"
	"github.com/archscaler/archscaler/internal/testcluster/internal/loop"
)

// Departure is the start of a pod's end.
type Departure struct {
	Pod  *corev1.Pod
	Time time.Time
	// Evicted tells the Eviction API from a plain deletion.
	Evicted bool
	// Evictions counts this eviction and those of the pods that this one replaced.
	Evictions int
}

// Observer remembers what a look at the final state would miss. It leaves
// DaemonSet pods out. Like any watcher it lags, so wait for what it should see.
type Observer struct {
	mu         sync.Mutex
	pods       map[types.UID]*observedPod
	budgets    map[types.UID]*policyv1.PodDisruptionBudget
	unreplaced map[types.UID][]int // by owner: the eviction counts of pods that have left
	peaks      map[string]int
	departures []Departure
	breaches   []string
}

type observedPod struct {
	*corev1.Pod
	evictions int
	departed  bool
}

// Observe watches the cluster until ctx ends.
func (c *Cluster) Observe(ctx context.Context) (*Observer, error) {
	o := &Observer{
		pods:       map[types.UID]*observedPod{},
		budgets:    map[types.UID]*policyv1.PodDisruptionBudget{},
		unreplaced: map[types.UID][]int{},
		peaks:      map[string]int{},
	}
	err := errors.Join(
		loop.Watch(ctx, coreinformers.NewPodInformer(c.Kube, metav1.NamespaceAll, 0, nil), loop.OnChange(o.seePod)),
		loop.Watch(ctx, policyinformers.NewPodDisruptionBudgetInformer(c.Kube, metav1.NamespaceAll, 0, nil), loop.OnChange(o.seeBudget)),
	)
	if err != nil || c.clusterAPI != "" {
		return o, err
	}
	sets := machineinformers.NewMachineSetInformer(c.Machines, metav1.NamespaceAll, 0, nil)
	return o, loop.Watch(ctx, sets, loop.OnChange(func(set *machinev1.MachineSet, _ bool) { o.seePool(set.Name, int(ptr.Deref(set.Spec.Replicas, 1))) }))
}

// WatchDeployments adds the MachineDeployments of any cluster to the pools that are watched.
func (o *Observer) WatchDeployments(ctx context.Context, client dynamic.Interface, version string) error {
	pools := dynamicinformer.NewFilteredDynamicInformer(client, clusterapi.Resource(clusterapi.Deployment, version), metav1.NamespaceAll, 0, nil, nil)
	return loop.Watch(ctx, pools.Informer(), loop.OnChange(func(d *unstructured.Unstructured, _ bool) { o.seePool(d.GetName(), clusterapi.Replicas(d)) }))
}

// Departures returns the evictions and deletions of pods, in order.
func (o *Observer) Departures() []Departure {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.departures)
}

// Evictions returns the departures that went through the Eviction API.
func (o *Observer) Evictions() []Departure {
	return slices.DeleteFunc(o.Departures(), func(d Departure) bool { return !d.Evicted })
}

// MostEvictions returns how often the unluckiest pod was evicted, counting its replacements.
func (o *Observer) MostEvictions() int {
	most := 0
	for _, d := range o.Evictions() {
		most = max(most, d.Evictions)
	}
	return most
}

// PeakReplicas returns the largest size that a pool was ever set to.
func (o *Observer) PeakReplicas(pool string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.peaks[pool]
}

// BudgetBreaches describes each moment at which the loss of a Ready pod, by any
// cause, left a disruption budget with fewer than it asks for.
func (o *Observer) BudgetBreaches() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.breaches)
}

func (o *Observer) seePool(name string, replicas int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.peaks[name] = max(o.peaks[name], replicas)
}

func (o *Observer) seeBudget(budget *policyv1.PodDisruptionBudget, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.budgets[budget.UID] = budget
	if gone {
		delete(o.budgets, budget.UID)
	}
}

func (o *Observer) seePod(pod *corev1.Pod, gone bool) {
	if cloud.OfDaemonSet(pod) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	seen, known := o.pods[pod.UID]
	if !known {
		seen = &observedPod{Pod: pod, evictions: o.inherit(pod)}
		o.pods[pod.UID] = seen
	}
	wasReady := cloud.PodReady(seen.Pod)
	seen.Pod = pod
	if gone {
		delete(o.pods, pod.UID)
	}
	if !seen.departed && (gone || pod.DeletionTimestamp != nil) {
		o.depart(seen)
	}
	if wasReady && (gone || !cloud.PodReady(pod)) {
		o.checkBudgets(pod)
	}
}

// inherit pairs a new pod with the earliest pod of its owner that has no replacement yet.
func (o *Observer) inherit(pod *corev1.Pod) (evictions int) {
	if owner := metav1.GetControllerOf(pod); owner != nil && len(o.unreplaced[owner.UID]) > 0 {
		waiting := o.unreplaced[owner.UID]
		evictions, o.unreplaced[owner.UID] = waiting[0], waiting[1:]
	}
	return evictions
}

func (o *Observer) depart(pod *observedPod) {
	pod.departed = true
	evicted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Reason == "EvictionByEvictionAPI"
	})
	if evicted {
		pod.evictions++
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		o.unreplaced[owner.UID] = append(o.unreplaced[owner.UID], pod.evictions)
	}
	o.departures = append(o.departures, Departure{Pod: pod.Pod, Time: time.Now(), Evicted: evicted, Evictions: pod.evictions})
}

func (o *Observer) checkBudgets(lost *corev1.Pod) {
	for _, budget := range o.budgets {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		covers := func(pod *corev1.Pod) bool {
			return pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels))
		}
		if err != nil || !covers(lost) {
			continue
		}
		var ready int32
		for _, pod := range o.pods {
			if covers(pod.Pod) && cloud.PodReady(pod.Pod) {
				ready++
			}
		}
		if ready < budget.Status.DesiredHealthy {
			o.breaches = append(o.breaches, fmt.Sprintf("losing %s left budget %s with %d of %d pods", lost.Name, budget.Name, ready, budget.Status.DesiredHealthy))
		}
	}
}
