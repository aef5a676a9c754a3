package pricing

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Options are the user's say on prices.
type Options struct {
	// SpotDiscount is the share of the on-demand price that spot is assumed to
	// save, where no spot price is known.
	SpotDiscount float64 `json:"spotDiscount"`
	// Prices and SpotPrices are in USD per hour, by instance type.
	Prices     map[string]float64 `json:"prices,omitempty"`
	SpotPrices map[string]float64 `json:"spotPrices,omitempty"`
}

// DefaultOptions assume that spot costs half.
func DefaultOptions() Options { return Options{SpotDiscount: 0.5} }

// Validate names the first key with a bad value.
func (o Options) Validate() error {
	if o.SpotDiscount < 0 || o.SpotDiscount >= 1 {
		return errors.New("spotDiscount: must be at least 0 and below 1")
	}
	if err := validatePrices("prices", o.Prices); err != nil {
		return err
	}
	return validatePrices("spotPrices", o.SpotPrices)
}

func validatePrices(key string, prices map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		if prices[name] <= 0 {
			return fmt.Errorf("%s[%q]: must be above 0", key, name)
		}
	}
	return nil
}
