// Package loop runs the simulators' reconcilers.
package loop

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const workers = 4

// Loop reconciles objects by name, and retries after an error.
type Loop struct {
	workqueue.TypedRateLimitingInterface[cache.ObjectName]
	workers sync.WaitGroup
}

// New returns a loop that queues names until it is run.
func New() *Loop {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second)
	return &Loop{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(backoff)}
}

// Start reconciles in the background until ctx ends.
func (l *Loop) Start(ctx context.Context, reconcile func(context.Context, cache.ObjectName) error) {
	context.AfterFunc(ctx, l.ShutDown)
	for range workers {
		l.workers.Go(func() {
			for {
				name, shutdown := l.Get()
				if shutdown || ctx.Err() != nil {
					return
				}
				l.settle(name, reconcile(ctx, name))
			}
		})
	}
}

func (l *Loop) settle(name cache.ObjectName, err error) {
	defer l.Done(name)
	if err == nil || apierrors.IsNotFound(err) {
		l.Forget(name)
		return
	}
	if apierrors.IsInvalid(err) && l.NumRequeues(name) == 0 {
		klog.ErrorS(err, "The API server refuses a simulator's write", "object", name)
	}
	l.AddRateLimited(name)
}

// Due reports whether t has come. If not, name is reconciled again then.
func (l *Loop) Due(name cache.ObjectName, t time.Time) bool {
	left := time.Until(t)
	if left > 0 {
		l.AddAfter(name, left)
	}
	return left <= 0
}

// Wait returns once the loop has stopped.
func (l *Loop) Wait() { l.workers.Wait() }

// OnChange returns a handler that calls f with each object added, updated or deleted.
func OnChange[T any](f func(object T, deleted bool)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { f(object.(T), false) },
		UpdateFunc: func(_, object any) { f(object.(T), false) },
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			f(object.(T), true)
		},
	}
}

// Watch runs an informer until ctx ends, and returns once handler has seen what exists.
func Watch(ctx context.Context, informer cache.SharedIndexInformer, handler cache.ResourceEventHandler) error {
	registration, err := informer.AddEventHandler(handler)
	if err != nil {
		return err
	}
	// Tests take the API server away on purpose; the informer's complaints are noise.
	go informer.RunWithContext(klog.NewContext(ctx, klog.Logger{}))
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
