package main

import "github.com/spf13/cobra"

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "archscaler",
		Short:         "A node-pool autoscaler for clusters that mix amd64 and arm64",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newExpanderCommand())
	root.AddCommand(newPlanCommand())
	root.AddCommand(newExplainCommand(), newAdviseCommand(), newSnapshotCommand())
	root.AddCommand(newPricesCommand())
	root.AddCommand(newRunCommand())
	root.AddCommand(newOperatorCommand())
	root.AddCommand(newConfigCommand())
	root.AddCommand(newArchCommand())
	root.AddCommand(newCleanupCommand())
	root.AddCommand(newVersionCommand())
	return root
}
