package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/report"
)

func newPlanCommand() *cobra.Command {
	var (
		in     input
		format string
	)
	formats := map[string]func(io.Writer, *plan.Plan) error{"text": report.Text, "json": report.JSON}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would be bought and removed, and what it costs",
		Long:  "Plan reads files, a live cluster, or files laid over a cluster, and prints a plan. It changes nothing.",
		Example: `  archscaler plan -f examples/services
  archscaler plan --kubeconfig ~/.kube/config -f release.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := formats[format]
			if write == nil {
				return fmt.Errorf("--output: %q is neither text nor json", format)
			}
			l, err := in.load(cmd)
			if err != nil {
				return err
			}
			return write(cmd.OutOrStdout(), l.plan())
		},
	}
	in.addFlags(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "text", "text or json")
	return cmd
}
