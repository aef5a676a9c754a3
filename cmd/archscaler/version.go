package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker. Without it, the module's version stands in.
var version string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			module := "(unknown)"
			if info, ok := debug.ReadBuildInfo(); ok {
				module = info.Main.Version
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "archscaler %s %s/%s %s\n", cmp.Or(version, module), runtime.GOOS, runtime.GOARCH, runtime.Version())
			return err
		},
	}
}
