// Package aws asks AWS for instance shapes, on-demand prices and spot prices.
package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go"

	"github.com/archscaler/archscaler/pricing"
)

const (
	provider       = "aws"
	requestTimeout = 30 * time.Second
	// Every stands for all the instance types of an offer's region. It gets
	// shapes and on-demand prices.
	Every = "*"
)

// Fetch returns the shapes and prices of the offers that are on AWS: always the
// on-demand price, and for a spot offer the price in every zone. Beside an
// error, it returns all that it did get.
//
// Credentials and endpoints are read anew from the SDK's usual environment.
func Fetch(ctx context.Context, offers []pricing.Offer, opts pricing.AWSOptions) (pricing.Sheet, error) {
	sheet := pricing.Sheet{Shapes: map[string]pricing.Shape{}, Prices: map[pricing.Offer]pricing.Price{}}
	offers = slices.DeleteFunc(slices.Clone(offers), func(o pricing.Offer) bool { return o.Provider != provider || o.InstanceType == "" })
	if len(offers) == 0 {
		return sheet, nil
	}
	cfg, err := loadConfig(ctx)
	if err != nil {
		return sheet, fmt.Errorf("read the AWS configuration: %w", err)
	}
	regions := byRegion(offers, cfg.Region)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(regions)) {
		if name == "" {
			errs = append(errs, fmt.Errorf("the pool of type %q states no region: set AWS_REGION", regions[name][0].InstanceType))
			continue
		}
		r := region{name: name, partition: partitionOf(name), opts: opts, now: time.Now().UTC().Truncate(time.Second), sheet: sheet}
		for _, err := range r.fetch(ctx, regions[name]) {
			errs = append(errs, fmt.Errorf("AWS %q: %w", name, err))
		}
	}
	return sheet, errors.Join(errs...)
}

func loadConfig(ctx context.Context, more ...func(*config.LoadOptions) error) (sdk.Config, error) {
	// Left alone, the SDK falls back on the node's own role, which is not ours.
	metadata := imds.ClientDisabled
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false") {
		metadata = imds.ClientEnabled
	}
	return config.LoadDefaultConfig(ctx, append(more,
		config.WithEC2IMDSClientEnableState(metadata),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)))...)
}

// byRegion puts an offer that states no region in the only one that the others
// state, or else in the SDK's.
func byRegion(offers []pricing.Offer, fallback string) map[string][]pricing.Offer {
	regions := map[string][]pricing.Offer{}
	for _, o := range offers {
		regions[o.Region] = append(regions[o.Region], o)
	}
	if unplaced := regions[""]; unplaced != nil {
		delete(regions, "")
		if len(regions) == 1 {
			fallback = slices.Collect(maps.Keys(regions))[0]
		}
		regions[fallback] = append(regions[fallback], unplaced...)
	}
	return regions
}

// region is one region's part of a fetch.
type region struct {
	name string
	partition
	opts  pricing.AWSOptions
	now   time.Time
	cfg   sdk.Config
	sheet pricing.Sheet
}

// fetch tries each of the three calls, since an account may be allowed only some.
func (r *region) fetch(ctx context.Context, offers []pricing.Offer) (errs []error) {
	note := func(action string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", action, brief(err)))
		}
	}
	// A role is assumed through the STS endpoint of the configuration's region.
	cfg, err := loadConfig(ctx, config.WithRegion(r.name))
	if err == nil {
		_, err = cfg.Credentials.Retrieve(ctx)
	}
	if err != nil {
		note("find credentials (set AWS_SHARED_CREDENTIALS_FILE, AWS_PROFILE or AWS_ACCESS_KEY_ID)", err)
		return errs
	}
	r.cfg = cfg
	note("ec2:DescribeInstanceTypes", r.shapes(ctx, typesOf(offers, func(pricing.Offer) bool { return true })))
	if r.currency != usd && r.opts.ExchangeRate == 0 {
		return append(errs, fmt.Errorf("prices are in %s: set pricing.aws.exchangeRate to the worth of 1 %[1]s in USD", r.currency))
	}
	for _, system := range []pricing.OS{pricing.Linux, pricing.Windows} {
		note("pricing:GetProducts", r.onDemand(ctx, system, typesOf(offers, func(o pricing.Offer) bool { return o.OS == system })))
		note("ec2:DescribeSpotPriceHistory", r.spot(ctx, system, typesOf(offers, func(o pricing.Offer) bool { return o.OS == system && o.Spot && o.InstanceType != Every })))
	}
	return errs
}

func typesOf(offers []pricing.Offer, wanted func(pricing.Offer) bool) []string {
	types := map[string]bool{}
	for _, o := range offers {
		if wanted(o) {
			types[o.InstanceType] = true
		}
	}
	if types[Every] {
		return []string{Every}
	}
	return slices.Sorted(maps.Keys(types))
}

func (r *region) offer(instanceType string, system pricing.OS) pricing.Offer {
	return pricing.Offer{Provider: provider, InstanceType: instanceType, Region: r.name, OS: system}
}

// price converts an amount in the partition's currency.
func (r *region) price(hourly float64) pricing.Price {
	if r.currency != usd {
		hourly *= r.opts.ExchangeRate
	}
	return pricing.Price{Hourly: math.Round(hourly*1e9) / 1e9, Origin: pricing.FromAWS, Fetched: r.now}
}

// amount is zero, which means unknown, for all but a positive decimal.
func amount(decimal string) float64 {
	if n, err := strconv.ParseFloat(decimal, 64); err == nil && n >= 1e-6 && !math.IsInf(n, 0) {
		return n
	}
	return 0
}

// brief drops the request ID from a refusal, so that one fault has one message.
func brief(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("%s: %q", refusal.ErrorCode(), refusal.ErrorMessage())
	}
	return err
}

// unanswered names the types on which a successful call was silent.
func unanswered(types []string, answered func(string) bool) error {
	if missing := slices.DeleteFunc(slices.Clone(types), answered); len(missing) > 0 {
		return fmt.Errorf("nothing is listed for %q", missing)
	}
	return nil
}
