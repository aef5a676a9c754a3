package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/operator"
)

func newOperatorCommand() *cobra.Command {
	var (
		cluster connection
		logs    logging
		options operator.Options
	)
	cmd := &cobra.Command{
		Use:   "operator --image IMAGE",
		Short: "Run the controller from ClusterAutoscaler and MachineAutoscaler objects",
		Long: `Operator turns the ClusterAutoscaler named default into a Deployment of the controller, and puts
each MachineAutoscaler's bounds on its target. It stands down while OpenShift's own operator is Ready.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Image == "" {
				return errors.New("--image is required: it names the image of the controller's pods")
			}
			if _, err := logs.logger(cmd.ErrOrStderr()); err != nil {
				return err
			}
			restConfig, err := cluster.restConfig()
			if err != nil {
				return err
			}
			options.Namespace = cluster.namespace
			return operator.Run(cmd.Context(), restConfig, options)
		},
	}
	flags := cmd.Flags()
	cluster.addFlags(flags)
	logs.addFlags(flags)
	flags.StringVar(&options.Image, "image", "", "the `image` of the controller's pods")
	flags.StringVar(&options.ServiceAccount, "service-account", "archscaler", "the `name` of the ServiceAccount of the controller's pods")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "act only while holding the lease")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8085", "serve /metrics, /healthz and /readyz on this `address`; 0 turns them off")
	return cmd
}
