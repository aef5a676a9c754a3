package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/report"
	"github.com/archscaler/archscaler/operator"
)

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Make and check a config",
		// Without these, a misspelt subcommand would print the help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigFromCommand(), newConfigCheckCommand(), newConfigSchemaCommand())
	return cmd
}

func newConfigFromCommand() *cobra.Command {
	var (
		cluster connection
		paths   []string
	)
	cmd := &cobra.Command{
		Use:   "from [PATH]...",
		Short: "Turn ClusterAutoscaler and KubeDescheduler objects into a config",
		Long: `From reads files, a live cluster, or files laid over a cluster, and prints a config. What does not
become a key is accounted for on standard error. It changes nothing.`,
		Example: `  archscaler config from > config.yaml
  archscaler config from -f clusterautoscaler.yaml`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			in := operator.Input{Paths: append(paths, args...), Stdin: cmd.InOrStdin(), Namespace: cluster.namespace}
			if cluster.kubeconfig != "" || len(in.Paths) == 0 {
				if in.Cluster, err = cluster.restConfig(); err != nil {
					return err
				}
			}
			translation, err := operator.Translate(cmd.Context(), in)
			if err != nil {
				return err
			}
			for _, note := range translation.Notes {
				cmd.PrintErrln("note:", report.Printable(note))
			}
			printWarnings(cmd, translation.Warnings)
			_, err = io.WriteString(cmd.OutOrStdout(), translation.Config)
			return err
		},
	}
	cluster.addFlags(cmd.Flags())
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a file, folder or archive to read, or - for standard input; with --kubeconfig, it is laid over that cluster")
	return cmd
}

func newConfigCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE...",
		Short: "Check config files, or standard input for -, as the controller would",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var failures []error
			for _, path := range paths {
				err := checkConfig(path, cmd.InOrStdin())
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: valid\n", report.Printable(path))
				}
				failures = append(failures, err)
			}
			return errors.Join(failures...)
		},
	}
}

func checkConfig(path string, stdin io.Reader) error {
	if path != "-" {
		_, err := readConfig(path)
		return err
	}
	// Any length that is past Parse's limit gives the same error.
	text, err := io.ReadAll(io.LimitReader(stdin, 16<<20))
	if err == nil {
		_, err = config.Parse(text)
	}
	if err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	return nil
}

func newConfigSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the config's JSON Schema, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := config.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}
