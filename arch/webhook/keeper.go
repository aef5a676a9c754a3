package webhook

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/arch/image"
)

const (
	concurrentLifts = 16
	retryInterval   = 2 * time.Second
)

// Keeper follows the pods that have our gate, and lifts it. All that it needs
// is on the pods, so any leader can finish what another replica began.
type Keeper struct {
	resolver *image.Resolver
	arrived  chan struct{}

	mu    sync.Mutex
	gated map[types.NamespacedName]*gatedPod
}

type gatedPod struct {
	*corev1.Pod
	// Only Run uses these.
	firstTried, retryAt time.Time
}

// NewKeeper returns a keeper that knows of no pod.
func NewKeeper(resolver *image.Resolver) *Keeper {
	return &Keeper{resolver: resolver, arrived: make(chan struct{}, 1), gated: map[types.NamespacedName]*gatedPod{}}
}

// Put takes note of a pod, which must be whole, and passes over other objects.
func (k *Keeper) Put(object runtime.Object) {
	pod, ok := object.(*corev1.Pod)
	if !ok || gateIndex(pod, Gate) < 0 {
		k.Delete(object)
		return
	}
	k.mu.Lock()
	k.gated[nameOf(pod)] = &gatedPod{Pod: pod}
	k.mu.Unlock()
	select {
	case k.arrived <- struct{}{}:
	default:
	}
}

// Delete forgets a pod, and passes over other objects.
func (k *Keeper) Delete(object runtime.Object) {
	if pod, ok := object.(*corev1.Pod); ok {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.gated, nameOf(pod))
	}
}

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// Oldest returns the age of the oldest gated pod, or 0.
func (k *Keeper) Oldest(now time.Time) (age time.Duration) {
	for _, pod := range k.pods() {
		age = max(age, now.Sub(pod.CreationTimestamp.Time))
	}
	return age
}

func (k *Keeper) pods() []*gatedPod {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.gated))
}

// Run lifts gates until ctx ends. Only the leader calls it.
func (k *Keeper) Run(ctx context.Context, client corev1client.PodsGetter) {
	for ctx.Err() == nil {
		changed, pods := k.resolver.Changed(), k.pods()
		var group errgroup.Group
		group.SetLimit(concurrentLifts)
		for _, pod := range pods {
			if c, due := k.due(pod, time.Now()); due {
				group.Go(func() error { k.lift(ctx, client, pod, c); return nil })
			}
		}
		_ = group.Wait()
		var retry <-chan time.Time
		if len(pods) > 0 {
			retry = time.After(retryInterval)
		}
		select {
		case <-changed:
		case <-k.arrived:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// due counts the wait from when this leader first saw the pod, not from its
// creation: a pod that an earlier leader left still deserves its lookup.
func (k *Keeper) due(pod *gatedPod, now time.Time) (change, bool) {
	if now.Before(pod.retryAt) {
		return change{}, false
	}
	if tuned(pod.Pod) {
		return change{}, true
	}
	if pod.firstTried.IsZero() {
		pod.firstTried = now
	}
	options := k.resolver.Options()
	c := decide(pod.Pod, options, func(q arch.Query) arch.Verdict {
		verdict := k.resolver.Judge(q)
		verdict.Pending = verdict.Pending && now.Sub(pod.firstTried) < options.Images.MaxWait.Duration
		return verdict
	})
	return c, !c.wait
}

func (k *Keeper) lift(ctx context.Context, client corev1client.PodsGetter, pod *gatedPod, c change) {
	log := klog.FromContext(ctx).WithValues("pod", klog.KObj(pod))
	err := apply(ctx, client, pod.Pod, c)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		refusal := err
		if err = apply(ctx, client, pod.Pod, change{}); err == nil {
			log.Error(refusal, "Lifted the gate without narrowing the pod")
		}
	}
	// After a success or a conflict, the watch is about to replace the pod.
	pod.retryAt = time.Now().Add(retryInterval)
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		log.Error(err, "Cannot lift the gate")
	}
}

// apply fails with a conflict if the pod has changed, since a patch goes by position.
func apply(ctx context.Context, client corev1client.PodsGetter, pod *corev1.Pod, c change) error {
	p := patchFor(pod, c)
	add(&p, "/metadata/resourceVersion", pod.ResourceVersion)
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.JSONPatchType, data, metav1.PatchOptions{FieldManager: "archscaler"})
	return err
}
