package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core/report"
	"github.com/archscaler/archscaler/core/suggest"
)

func newAdviseCommand() *cobra.Command {
	var (
		in     input
		format string
		most   int
	)
	formats := map[string]func(io.Writer, *suggest.Advice) error{"yaml": report.AdviceYAML, "json": report.AdviceJSON}
	cmd := &cobra.Command{
		Use:   "advise",
		Short: "Find the MachineSets that would lower the bill, and print their manifests",
		Long: "Advise tries instance types from the catalog against the workloads. It prints MachineSets derived\n" +
			"from existing ones, with what each saves as comments. It changes nothing.",
		Example: `  archscaler advise -f cluster.json.gz > additions.yaml
  archscaler plan -f cluster.json.gz -f additions.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := formats[format]
			if write == nil {
				return fmt.Errorf("--output: %q is neither yaml nor json", format)
			}
			if most < 1 {
				return errors.New("--additions: must be at least 1")
			}
			advice, err := in.advise(cmd, most)
			if err != nil {
				return err
			}
			return write(cmd.OutOrStdout(), advice)
		},
	}
	in.addFlags(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "yaml", "yaml or json")
	cmd.Flags().IntVar(&most, "additions", 3, "propose at most this `many` instance types")
	return cmd
}

func (in *input) advise(cmd *cobra.Command, most int) (*suggest.Advice, error) {
	var sets suggest.MachineSets
	in.tee, in.prices.Fetch = &sets, fetchAllTypes
	l, err := in.load(cmd)
	if err != nil {
		return nil, err
	}
	progress := newProgress(cmd)
	defer progress.end()
	advice, err := suggest.Make(cmd.Context(), suggest.Input{
		Snapshot: l.snapshot, MachineSets: &sets, Config: l.config, Now: l.now, Catalog: l.prices.Catalog(), Options: l.options,
		Most: most, Progress: func(plans int) { progress.show("Made %d plans", plans) },
	})
	if err != nil {
		return nil, err
	}
	advice.Input, advice.Warnings = inputOf(l.summary, l.snapshot.Pending), slices.Insert(advice.Warnings, 0, l.summary.Warnings...)
	return advice, nil
}
