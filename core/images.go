package core

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/archscaler/archscaler/arch/image"
	"github.com/archscaler/archscaler/arch/webhook"
)

// rejudgeInterval is how often verdicts are asked for without cause, which is
// what renews them.
const rejudgeInterval = 30 * time.Second

// images is the part of a controller that finds out what pods run on.
type images struct {
	resolver *image.Resolver
	// keeper runs without the webhook too, for the gates of an earlier run.
	keeper *webhook.Keeper
	// server is nil without the webhook.
	server *webhook.Server
	client dynamic.Interface
}

func newImages(ctx context.Context, c *controller) (*images, error) {
	resolver, err := image.NewResolver(ctx, image.Access{Cluster: c.Cluster})
	if err != nil {
		return nil, err
	}
	i := &images{resolver: resolver, keeper: webhook.NewKeeper(resolver)}
	c.metrics.FollowImages(resolver, i.keeper)
	if c.WebhookAddress == "" {
		return i, nil
	}
	if c.DryRun {
		return nil, errors.New("a dry run cannot serve the webhook, which changes pods")
	}
	if i.client, err = dynamic.NewForConfig(c.Cluster); err != nil {
		return nil, err
	}
	i.server, err = webhook.Listen(c.WebhookAddress, c.WebhookCertDir)
	return i, err
}

func (i *images) close() {
	if i.server != nil {
		i.server.Close()
	}
}

// serveWebhook is for every replica, leader or not.
func (c *controller) serveWebhook(ctx context.Context) (stop func()) {
	if c.images.server == nil {
		return func() {}
	}
	return background(ctx, func(ctx context.Context) {
		if err := c.images.server.Serve(ctx, webhook.NewHandler(c.images.resolver, c.Namespace), c.images.client); err != nil {
			c.Log.Error("stopped serving the webhook", "cause", err)
		}
	})
}

// keepGates is for the leader.
func (c *controller) keepGates(ctx context.Context) (stop func()) {
	if c.DryRun {
		return func() {}
	}
	return background(ctx, func(ctx context.Context) { c.images.keeper.Run(ctx, c.kube.CoreV1()) })
}

// background returns a function that ends run and waits for it.
func background(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	return func() { cancel(); <-done }
}

// verdicts tells when the store's verdicts may be out of date.
type verdicts struct {
	changed <-chan struct{}
	due     time.Time
}

// rejudge reports whether a lookup or a new rule has changed some pod's verdict.
func (l *leader) rejudge(now time.Time) bool {
	select {
	case <-l.verdicts.changed:
	default:
		if now.Before(l.verdicts.due) {
			return false
		}
	}
	l.verdicts = verdicts{l.images.resolver.Changed(), now.Add(rejudgeInterval)}
	return l.store.JudgeBy(l.images.resolver.Judge)
}
