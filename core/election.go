package core

import (
	"context"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	leaseName     = "archscaler"
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// standForElection leads whenever this replica holds the lease. One that loses
// it stands again, as all that it knew is on cluster objects.
func (c *controller) standForElection(ctx context.Context) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.Namespace, Name: leaseName},
		Client:     c.kube.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}
	for ctx.Err() == nil {
		if err := c.serveTerm(ctx, lock); err != nil {
			return err
		}
	}
	return nil
}

func (c *controller) serveTerm(ctx context.Context, lock resourcelock.Interface) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	// The lease outlives ctx, so that nobody takes over before the holds are ended.
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(election)
	}()
	if term := c.follow(ctx, won); term != nil {
		c.lead(ctx, term)
	}
	resign()
	<-over
	return nil
}

// follow keeps the config current until this replica is elected or ctx ends.
func (c *controller) follow(ctx context.Context, won <-chan context.Context) (term context.Context) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case term := <-won:
			return term
		case <-tick.C:
			c.beat()
			c.refresh(ctx, c.store.Snapshot())
		}
	}
}
