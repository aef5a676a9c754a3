package pricing

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Options are the user's say on prices.
type Options struct {
	// SpotDiscount is the share of the on-demand price that spot is assumed to
	// save, where no spot price is known.
	SpotDiscount float64 `json:"spotDiscount"`
	// Prices and SpotPrices are in USD per hour, by instance type.
	Prices     map[string]float64 `json:"prices,omitempty"`
	SpotPrices map[string]float64 `json:"spotPrices,omitempty"`
	// Discounts are negotiated ones. The first that matches a type counts.
	Discounts []Discount `json:"discounts,omitempty"`
	AWS       AWSOptions `json:"aws"`
}

// Discount is the share of a list price that is not paid, in each market.
type Discount struct {
	// InstanceType is a pattern such as "m6i.*". Empty matches every type.
	InstanceType string  `json:"instanceType,omitempty"`
	OnDemand     float64 `json:"onDemand,omitempty"`
	Spot         float64 `json:"spot,omitempty"`
}

// AWSOptions say whether and how AWS is asked for prices.
type AWSOptions struct {
	Enabled         bool            `json:"enabled"`
	RefreshInterval metav1.Duration `json:"refreshInterval"`
	// SpotWindow is the time over which a spot price is averaged.
	SpotWindow metav1.Duration `json:"spotWindow"`
	// SpotTolerance is the share by which that average must move to be taken up.
	SpotTolerance float64 `json:"spotTolerance"`
	// ExchangeRate is the worth in USD of one unit of the currency of a
	// partition that does not bill in USD.
	ExchangeRate float64 `json:"exchangeRate,omitempty"`
}

// DefaultOptions assume that spot costs half, and contact nobody.
func DefaultOptions() Options {
	return Options{SpotDiscount: 0.5, AWS: AWSOptions{
		RefreshInterval: metav1.Duration{Duration: time.Hour},
		SpotWindow:      metav1.Duration{Duration: 24 * time.Hour},
		SpotTolerance:   0.05,
	}}
}

func (o Options) discountOn(offer Offer) float64 {
	for _, d := range o.Discounts {
		if matches, _ := path.Match(d.InstanceType, offer.InstanceType); !matches && d.InstanceType != "" {
			continue
		}
		if offer.Spot {
			return d.Spot
		}
		return d.OnDemand
	}
	return 0
}

// Validate names the first key with a bad value.
func (o Options) Validate() error {
	errs := []error{
		validateShare("spotDiscount", o.SpotDiscount),
		validatePrices("prices", o.Prices),
		validatePrices("spotPrices", o.SpotPrices),
		o.AWS.validate(),
	}
	for i, d := range o.Discounts {
		key := fmt.Sprintf("discounts[%d]", i)
		if _, err := path.Match(d.InstanceType, ""); err != nil {
			errs = append(errs, fmt.Errorf("%s.instanceType: %w", key, err))
		}
		errs = append(errs, validateShare(key+".onDemand", d.OnDemand), validateShare(key+".spot", d.Spot))
	}
	return cmp.Or(errs...)
}

func (o AWSOptions) validate() error {
	switch {
	case o.RefreshInterval.Duration < time.Minute:
		return errors.New("aws.refreshInterval: must be at least 1m")
	case o.SpotWindow.Duration > 30*24*time.Hour:
		return errors.New("aws.spotWindow: must be at most 720h")
	case o.ExchangeRate < 0:
		return errors.New("aws.exchangeRate: must not be negative")
	}
	return validateShare("aws.spotTolerance", o.SpotTolerance)
}

func validateShare(key string, share float64) error {
	if share < 0 || share >= 1 {
		return fmt.Errorf("%s: must be at least 0 and below 1", key)
	}
	return nil
}

func validatePrices(key string, prices map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		if prices[name] <= 0 {
			return fmt.Errorf("%s[%q]: must be above 0", key, name)
		}
		if prices[name] > MaxHourly {
			return fmt.Errorf("%s[%q]: must be at most %d", key, name, MaxHourly)
		}
	}
	return nil
}
