package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core/report"
)

// compare reads the input once, and plans it under its own config and another.
func (in *input) compare(cmd *cobra.Command, path, format string) error {
	write := map[string]func(io.Writer, report.Comparison) error{"text": report.ComparisonText, "json": report.ComparisonJSON}[format]
	if write == nil {
		return fmt.Errorf("--output: with --compare, %q is neither text nor json", format)
	}
	otherConfig, err := readConfig(path)
	if err != nil {
		return fmt.Errorf("--compare: %w", err)
	}
	read, err := in.read(cmd)
	if err != nil {
		return err
	}
	current, err := in.configure(cmd, read)
	if err != nil {
		return err
	}
	comparison := report.Comparison{Current: current.plan()}

	other := *in
	other.configFile, read.config = path, otherConfig
	compared, err := other.configure(cmd, read)
	if err != nil {
		return err
	}
	comparison.Compared = compared.plan()
	return write(cmd.OutOrStdout(), comparison)
}
