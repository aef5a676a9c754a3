package main

import (
	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core"
)

func newRunCommand() *cobra.Command {
	var (
		cluster poolConnection
		logs    logging
		options core.Options
	)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long:  "Run grows and shrinks the cluster's managed pools until it is stopped. It follows edits of its config.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := completeOptions(cmd, &options, &cluster, &logs); err != nil {
				return err
			}
			return core.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	cluster.addFlags(flags)
	logs.addFlags(flags)
	addPriceFlags(flags, &options.Prices)
	flags.StringVar(&options.ConfigFile, "config", "", "read the config from this `file`, not from the ConfigMap")
	flags.BoolVar(&options.DryRun, "dry-run", false, "log what would be done, and write nothing")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "act only while holding the lease")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8085", "serve /metrics, /healthz and /readyz on this `address`; 0 turns them off")
	flags.StringVar(&options.ReportAddress, "report-address", "", "serve the latest plan as a web page on this `address`; with no host, as in :8086, on loopback")
	flags.StringVar(&options.WebhookAddress, "webhook-address", "", "serve the admission webhook on this `address`, such as :9443")
	flags.StringVar(&options.WebhookCertDir, "webhook-cert-dir", "", "the `folder` with the webhook's tls.crt and tls.key")
	cmd.MarkFlagsRequiredTogether("webhook-address", "webhook-cert-dir")
	return cmd
}

// completeOptions fills in the options that come from the connection's and the log's flags.
func completeOptions(cmd *cobra.Command, options *core.Options, cluster *poolConnection, logs *logging) (err error) {
	if options.Log, err = logs.logger(cmd.ErrOrStderr()); err != nil {
		return err
	}
	if options.Cluster, err = cluster.restConfig(); err != nil {
		return err
	}
	options.Namespace = cluster.namespace
	options.ClusterAPI, err = cluster.findClusterAPI()
	return err
}
