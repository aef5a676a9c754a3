package expander

import "errors"

// Options tune how pools are ranked.
type Options struct {
	Weights     Weights     `json:"weights"`
	Preferences Preferences `json:"preferences"`
}

// Weights balance a node's price against its size. Demand is fixed, so the
// least size is the least idle capacity.
type Weights struct {
	Price       float64 `json:"price"`
	Utilization float64 `json:"utilization"`
}

// Preferences says what becomes of pods' soft scheduling constraints.
type Preferences string

const (
	// Respect tries them as requirements, and relaxes them only for a pod that
	// would otherwise have no place.
	Respect Preferences = "respect"
	// Ignore packs pods as if they had none.
	Ignore Preferences = "ignore"
)

// DefaultOptions favour price, and let utilization settle near ties.
func DefaultOptions() Options {
	return Options{Weights: Weights{Price: 1, Utilization: 0.05}, Preferences: Respect}
}

// Validate names the first key with a bad value.
func (o Options) Validate() error {
	switch w := o.Weights; {
	case w.Price < 0:
		return errors.New("weights.price: must not be negative")
	case w.Utilization < 0:
		return errors.New("weights.utilization: must not be negative")
	case w.Price == 0 && w.Utilization == 0:
		return errors.New("weights: price and utilization must not both be 0")
	case o.Preferences != Respect && o.Preferences != Ignore:
		return errors.New("preferences: must be respect or ignore")
	}
	return nil
}
