package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core"
	"github.com/archscaler/archscaler/operator"
)

func newCleanupCommand() *cobra.Command {
	var (
		cluster     poolConnection
		logs        logging
		options     core.Options
		timeout     time.Duration
		ofOperators bool
	)
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove what a stopped controller has left on a cluster",
		Long: `Cleanup lifts archscaler's taints, cordons, nominations and scheduling gates, calls off its
unfinished removals, and deletes its state, status and lease. It changes nothing while a controller
holds the lease. Nodes and the config stay.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := completeOptions(cmd, &options, &cluster, &logs); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			if ofOperators {
				if err := operator.Cleanup(ctx, options.Cluster, options.Namespace); err != nil {
					return err
				}
			}
			if err := core.Cleanup(ctx, options); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "No mark of archscaler's is left.")
			return err
		},
	}
	flags := cmd.Flags()
	cluster.addFlags(flags)
	logs.addFlags(flags)
	flags.DurationVar(&timeout, "timeout", 2*time.Minute, "give up after this long")
	flags.BoolVar(&ofOperators, "operator", false, "first delete the controller that a stopped operator has left running")
	return cmd
}
