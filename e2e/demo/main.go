// Command demo runs archscaler on the test cluster with a scenario, a folder of
// pools and workloads, and reports what the cluster then costs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	scenario         string
	minBoot, maxBoot time.Duration
	quiet, timeout   time.Duration
	shrink, progress bool
	config, log      string
}

func main() {
	var o options
	flag.DurationVar(&o.minBoot, "min-boot", 8*time.Second, "least time from a machine's creation to its node being Ready")
	flag.DurationVar(&o.maxBoot, "max-boot", 14*time.Second, "greatest such time")
	flag.DurationVar(&o.quiet, "quiet", 30*time.Second, "how long no node must come or go before the bill is read")
	flag.DurationVar(&o.timeout, "timeout", 20*time.Minute, "how long the cluster may take to settle")
	flag.BoolVar(&o.shrink, "shrink", false, "go on to delete the odd-numbered Deployments")
	flag.BoolVar(&o.progress, "progress", false, "show the cluster as it changes, and the bill by pool")
	flag.StringVar(&o.config, "config", "", "archscaler's config `file`, in place of the defaults or, with -shrink, of 10 s waiting times")
	flag.StringVar(&o.log, "log", "bin/demo.log", "`file` for archscaler's log")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: demo [flags] SCENARIO")
		flag.PrintDefaults()
		os.Exit(2)
	}
	o.scenario = flag.Arg(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if _, err := os.Stat(o.scenario); err != nil {
		return fmt.Errorf("read the scenario: %w", err)
	}
	d := &demo{options: o}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		err = errors.Join(err, d.stop())
	}()
	if err := d.start(ctx); err != nil {
		return err
	}
	if err := d.grow(ctx); err != nil || !o.shrink {
		return err
	}
	return d.halve(ctx)
}
