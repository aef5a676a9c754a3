package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core/portability"
	"github.com/archscaler/archscaler/core/report"
)

func newArchCommand() *cobra.Command {
	var (
		in     input
		format string
	)
	formats := map[string]func(io.Writer, *portability.Survey) error{"text": report.SurveyText, "json": report.SurveyJSON}
	cmd := &cobra.Command{
		Use:   "arch",
		Short: "Show which workloads could run on arm64, and which images hold back the rest",
		Long: "Arch reads files or a live cluster, and estimates what each move to arm64, and each rebuilt image, would save.\n" +
			"It changes nothing, and asks registries only with --inspect or arch.images.inspect.",
		Example: `  archscaler arch --inspect
  archscaler arch --inspect -f manifests/ --pull-secret ~/.docker/config.json`,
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
			if err := l.awaitImages(cmd, portability.Queries(l.snapshot)); err != nil {
				return err
			}
			survey := portability.Make(l.snapshot, l.plan().Pools, l.config.Arch, l.resolver.JudgeImage)
			survey.Warnings = slices.Insert(survey.Warnings, 0, l.summary.Warnings...)
			return write(cmd.OutOrStdout(), survey)
		},
	}
	in.addFlags(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "text", "text or json")
	return cmd
}
