// Command archscaler buys the cheapest mix of amd64 and arm64 machines for a
// cluster's pending pods, and shrinks the cluster safely.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/archscaler/archscaler/core/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		for line := range strings.SplitSeq("archscaler: "+err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, report.Printable(line))
		}
		os.Exit(1)
	}
}
