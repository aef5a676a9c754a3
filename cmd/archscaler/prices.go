package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/prices"
	"github.com/archscaler/archscaler/core/report"
	"github.com/archscaler/archscaler/pricing"
	"github.com/archscaler/archscaler/pricing/aws"
)

func addPriceFlags(flags *pflag.FlagSet, sources *prices.Sources) {
	sources.Fetch = aws.Fetch
	flags.StringVar(&sources.File, "prices", "", "read prices from this `file`, not from the ConfigMap "+prices.ConfigMapName)
}

// loadPrices waits for AWS, if it is to be asked.
func (in *input) loadPrices(ctx context.Context, l *loaded) (err error) {
	if l.prices, err = prices.NewTracker(in.prices); err != nil {
		return err
	}
	opts := l.config.Pricing.AWS
	if opts.Enabled && !in.aws && in.configIsFromFiles() {
		opts.Enabled = false
		l.summary.Warnings = append(l.summary.Warnings, "prices: the config in the files enables AWS, but it is asked only with --aws")
	}
	opts.Enabled = opts.Enabled || in.aws
	l.prices.Update(ctx, l.snapshot, opts, l.now)
	l.prices.Await(l.now)
	l.summary.Warnings = append(l.summary.Warnings, l.prices.Warnings()...)
	l.options = append(l.options, plan.WithCatalog(l.prices.Catalog()))
	return ctx.Err()
}

func newPricesCommand() *cobra.Command {
	var (
		in                input
		format, file      string
		allTypes, partial bool
	)
	cmd := &cobra.Command{
		Use:   "prices",
		Short: "Show each pool's price and its origin, or write a price file",
		Long:  "Prices shows what one machine of each pool costs, managed or not, and where that price came from.",
		Example: `  archscaler prices
  archscaler prices -f machinesets.yaml --aws --write prices.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("--output: %q is neither text nor json", format)
			}
			if in.allPools = true; allTypes {
				in.prices.Fetch = fetchAllTypes
			}
			l, err := in.load(cmd)
			if err != nil {
				return err
			}
			if file != "" {
				if err := writePrices(file, l.prices, partial); err != nil {
					return fmt.Errorf("%s is not written: %w", file, err)
				}
			}
			return showPrices(cmd, l, format)
		},
	}
	flags := cmd.Flags()
	in.poolsOnly = true
	in.addFlags(flags)
	flags.Lookup("all-pools").Hidden = true
	flags.StringVarP(&format, "output", "o", "text", "text or json")
	flags.StringVar(&file, "write", "", "also save the list prices and shapes in this `file`")
	flags.BoolVar(&allTypes, "all-types", false, "fetch the on-demand price of every type in the pools' regions")
	flags.BoolVar(&partial, "partial", false, "write the file even if some prices could not be fetched")
	return cmd
}

func fetchAllTypes(ctx context.Context, offers []pricing.Offer, opts pricing.AWSOptions) (pricing.Sheet, error) {
	for _, offer := range offers {
		offer.InstanceType = aws.Every
		offers = append(offers, offer)
	}
	return aws.Fetch(ctx, offers, opts)
}

func writePrices(path string, tracker *prices.Tracker, partial bool) error {
	sheet := tracker.Sheet()
	if warnings := tracker.Warnings(); len(warnings) > 0 && (!partial || len(sheet.Prices) == 0) {
		return fmt.Errorf("some prices are missing; --partial writes the others\n%s", strings.Join(warnings, "\n"))
	}
	if len(sheet.Prices) == 0 {
		return errors.New("no price was fetched: that takes --aws, and a pool on AWS")
	}
	var text bytes.Buffer
	if err := sheet.Write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

func showPrices(cmd *cobra.Command, l loaded, format string) error {
	// Pods have no bearing on prices, and planning for them takes time.
	pools := *l.snapshot
	pools.Pending = nil
	l.snapshot = &pools
	p := l.plan()
	if format == "text" {
		return report.Prices(cmd.OutOrStdout(), p, time.Now())
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Pools    []plan.PoolStatus `json:"pools"`
		Warnings []string          `json:"warnings"`
	}{p.Pools, p.Warnings})
}
