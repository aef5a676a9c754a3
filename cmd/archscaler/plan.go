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
		in              input
		format, compare string
	)
	var l loaded
	formats := map[string]func(io.Writer, *plan.Plan) error{
		"text": report.Text, "json": report.JSON,
		"html": func(w io.Writer, p *plan.Plan) error { return report.HTML(w, p, l.now) },
	}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would be bought and removed, and what it costs",
		Long:  "Plan reads files, a live cluster, or files laid over a cluster, and prints a plan. It changes nothing.",
		Example: `  archscaler plan -f examples/services
  archscaler plan --kubeconfig ~/.kube/config -f release.yaml
  archscaler plan -f must-gather.tar.gz --all-pools -o html > savings.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if compare != "" {
				return in.compare(cmd, compare, format)
			}
			write := formats[format]
			if write == nil {
				return fmt.Errorf("--output: %q is not text, json or html", format)
			}
			if l, err = in.load(cmd); err != nil {
				return err
			}
			return write(cmd.OutOrStdout(), l.plan())
		},
	}
	in.addFlags(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "text", "text, json or html")
	cmd.Flags().StringVar(&compare, "compare", "", "also plan with the config in this `file`, and show both side by side")
	return cmd
}
