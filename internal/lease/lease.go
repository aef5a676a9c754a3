// Package lease lets a one-off job keep a leader-elected controller out.
package lease

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Retire waits for a lease, does work while holding it, and then deletes it. If
// work fails the lease is left to expire.
func Retire(ctx context.Context, client coordinationv1client.LeasesGetter, namespace, name string, work func(context.Context) error) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name},
			Client:     client,
			LockConfig: resourcelock.ResourceLockConfig{Identity: "cleanup_" + string(uuid.NewUUID())},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	election, resign := context.WithCancel(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(election)
	}()
	select {
	case term := <-won:
		err = work(term)
	case <-over:
		err = fmt.Errorf("could not take the lease %s/%s", namespace, name)
		if holder := elector.GetLeader(); holder != "" {
			err = fmt.Errorf("%w from %s: stop that process first", err, holder)
		}
	}
	resign()
	<-over
	if err != nil {
		return err
	}
	if err := client.Leases(namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the lease %s/%s: %w", namespace, name, err)
	}
	return nil
}
