package main

import (
	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/core/report"
)

func newSnapshotCommand() *cobra.Command {
	var from poolConnection
	cmd := &cobra.Command{
		Use:   "snapshot FILE",
		Short: "Save what planning needs of a live cluster in one file",
		Long: "Snapshot writes a file that -f reads, with no Secrets, environment values or commands.\n" +
			"A name that ends in .gz is compressed, and - is standard output.",
		Example: `  archscaler snapshot cluster.json.gz
  archscaler plan -f cluster.json.gz -f release.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			live, err := from.connect(cmd.Context())
			if err != nil {
				return err
			}
			summary, err := saveSnapshot(cmd, live, args[0])
			if err != nil {
				return err
			}
			printWarnings(cmd, summary.Warnings)
			return report.Input(cmd.ErrOrStderr(), inputOf(summary, nil))
		},
	}
	from.addFlags(cmd.Flags())
	return cmd
}

func saveSnapshot(cmd *cobra.Command, live *source.Cluster, path string) (source.Summary, error) {
	progress := newProgress(cmd)
	defer progress.end()
	if path == "-" {
		return live.WriteSnapshot(cmd.Context(), cmd.OutOrStdout(), progress.objectsRead)
	}
	return live.SaveSnapshot(cmd.Context(), path, progress.objectsRead)
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", report.Printable(warning))
	}
}
