package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/advisor"
	"github.com/archscaler/archscaler/core/prices"
	"github.com/archscaler/archscaler/expander/grpcserver"
)

// expanderFlags holds the flags of the expander command.
type expanderFlags struct {
	poolConnection
	logging
	prices           prices.Sources
	address, certDir string
	maxRequestMiB    int
}

func newExpanderCommand() *cobra.Command {
	var f expanderFlags
	cmd := &cobra.Command{
		Use:   "expander --cert-dir DIR",
		Short: "Serve prices to the stock autoscaler, as its gRPC expander",
		Long:  "Expander tells a stock cluster autoscaler which of its options does the work most cheaply. It changes nothing in the cluster.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.maxRequestMiB < 1 || f.maxRequestMiB > 2047 {
				return fmt.Errorf("--max-request-mib: %d is not from 1 to 2047", f.maxRequestMiB)
			}
			log, err := f.logger(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := f.serve(cmd.Context(), log); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	flags := cmd.Flags()
	f.poolConnection.addFlags(flags)
	f.logging.addFlags(flags)
	addPriceFlags(flags, &f.prices)
	flags.StringVar(&f.address, "address", ":7000", "serve on this `address`")
	flags.StringVar(&f.certDir, "cert-dir", "", "the `folder` with tls.crt and tls.key, which are reloaded when they change")
	flags.IntVar(&f.maxRequestMiB, "max-request-mib", 1024, "refuse larger requests; each is held in memory once")
	cobra.CheckErr(cmd.MarkFlagRequired("cert-dir"))
	return cmd
}

// serve opens its port only once the pools are known, so an open port means ready.
func (f *expanderFlags) serve(ctx context.Context, log *slog.Logger) error {
	tracker, err := prices.NewTracker(f.prices)
	if err != nil {
		return err
	}
	live, err := f.connect(ctx)
	if err != nil {
		return err
	}
	terms, err := advisor.Follow(ctx, live, f.clusterAPI.ClusterName, tracker, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.address)
	if err != nil {
		return err
	}
	log.Info("serving", "address", listener.Addr().String())
	return grpcserver.Serve(ctx, listener, grpcserver.Options{
		CertFile: filepath.Join(f.certDir, corev1.TLSCertKey), KeyFile: filepath.Join(f.certDir, corev1.TLSPrivateKeyKey),
		MaxRequestBytes: f.maxRequestMiB << 20, Terms: terms, Log: log,
	})
}
