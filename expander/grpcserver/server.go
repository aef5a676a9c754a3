// Package grpcserver is a gRPC expander for the stock cluster autoscaler: of the
// node groups that could grow, it picks those that do the work most cheaply.
package grpcserver

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// callDeadline is how long the stock autoscaler waits for a reply.
const callDeadline = 5 * time.Second

// Terms are what options are ranked by. They must not be changed once given out.
type Terms struct {
	Pools    []*nodepools.Declared
	Settings nodepools.Settings
	Catalog  *pricing.Catalog
	Expander expander.Options
	Arch     arch.Options
}

// Options say how to serve.
type Options struct {
	// CertFile and KeyFile are read again when they change.
	CertFile, KeyFile string
	MaxRequestBytes   int
	// Terms is called for each request. While it returns nil, nothing is ranked.
	Terms func() *Terms
	Log   *slog.Logger
}

// Serve answers over TLS until ctx ends, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	certs, err := certwatcher.New(o.CertFile, o.KeyFile)
	if err != nil {
		_ = listener.Close()
		return fmt.Errorf("load the certificate %s: %w", o.CertFile, err)
	}
	server := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{GetCertificate: certs.GetCertificate, MinVersion: tls.VersionTLS12})),
		grpc.ForceServerCodecV2(codec{}),
		grpc.MaxRecvMsgSize(o.MaxRequestBytes),
	)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "grpcplugin.Expander",
		Methods:     []grpc.MethodDesc{{MethodName: "BestOptions", Handler: o.bestOptions}},
	}, nil)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return certs.Start(ctx) })
	group.Go(func() error {
		if err := server.Serve(listener); ctx.Err() == nil {
			return err
		}
		return nil
	})
	<-ctx.Done()
	defer time.AfterFunc(callDeadline, server.Stop).Stop()
	server.GracefulStop()
	return group.Wait()
}

// bestOptions never replies with nothing to a request with options, since that
// forbids the scale-up. After an error, the autoscaler keeps them all.
//
//nolint:revive // gRPC sets the order of the parameters.
func (o Options) bestOptions(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	var r request
	if err := decode(&r); err != nil {
		o.Log.Warn("cannot read a request", "cause", err)
		return nil, err
	}
	best, err := choose(&r, o.Terms())
	if err != nil {
		o.Log.Warn("cannot rank the options, so all stay", "options", len(r.options), "cause", err)
		return reply(r.options), nil
	}
	ids := make([]string, len(best))
	for i, chosen := range best {
		ids[i] = chosen.id
	}
	o.Log.Info("ranked the options", "options", len(r.options), "best", ids)
	return reply(best), nil
}
