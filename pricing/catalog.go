package pricing

import "sync"

// Rates for a type with no known price, in USD per hour. They put every type
// on the rate card above its list price, so a guess never beats a known price.
const (
	estimatePerCPU = 0.065
	estimatePerGiB = 0.007
	estimatePerGPU = 4.5
)

// Catalog answers what an offer is and what it costs. It never changes, and is
// safe for concurrent use.
type Catalog struct {
	card   *rateCard
	shapes map[string]Shape
	prices map[Offer]Price
}

var builtin = sync.OnceValue(func() *Catalog { return &Catalog{card: parseRateCard(rateCardText)} })

// Builtin returns the catalog of the embedded rate card.
func Builtin() *Catalog { return builtin() }

// RateCard returns the day (YYYY-MM-DD) and the region of the embedded prices.
func (c *Catalog) RateCard() (date, region string) { return c.card.date, c.card.region }

// With returns a catalog in which these shapes, by instance type, and prices
// come before the rate card. A price with no zone holds for its whole region.
// The maps replace those of an earlier With, and must not be changed afterwards.
func (c *Catalog) With(shapes map[string]Shape, prices map[Offer]Price) *Catalog {
	return &Catalog{card: c.card, shapes: shapes, prices: prices}
}

// Shape returns what is known of an offer's instance type. The name of an
// unlisted type may tell its architecture but not its size, or nothing: what
// is not known is zero.
func (c *Catalog) Shape(o Offer) Shape {
	if shape, ok := c.shapes[o.InstanceType]; ok {
		return shape
	}
	if listed, ok := c.card.types[o.InstanceType]; ok {
		return listed.shape
	}
	return shapeFromName(o.InstanceType)
}

// Price returns the first found of the user's price, one given to With, the
// rate card's, and an estimate from size.
func (c *Catalog) Price(o Offer, size Shape, opts Options) Price {
	if !o.Spot {
		if price, ok := c.quoted(o, opts.Prices); ok {
			return price
		}
		return c.listed(o, size)
	}
	if price, ok := c.quoted(o, opts.SpotPrices); ok {
		return price
	}
	o.Spot = false
	price := c.Price(o, size, opts)
	price.Hourly = rounded(price.Hourly * (1 - opts.SpotDiscount))
	price.Estimate = true
	return price
}

func (c *Catalog) quoted(o Offer, own map[string]float64) (Price, bool) {
	if hourly := own[o.InstanceType]; hourly > 0 {
		return Price{Hourly: hourly, Origin: FromConfig}, true
	}
	if price := c.prices[o]; price.Hourly > 0 {
		return price, true
	}
	o.Zone = ""
	price := c.prices[o]
	return price, price.Hourly > 0
}

func (c *Catalog) listed(o Offer, size Shape) Price {
	if listed, ok := c.card.types[o.InstanceType]; ok {
		return Price{Hourly: listed.hourly, Origin: FromRateCard, Approximate: o.Region != "" && o.Region != c.card.region}
	}
	hourly := estimatePerCPU*float64(max(size.CPU, 1)) +
		estimatePerGiB*float64(size.MemoryMiB)/1024 +
		estimatePerGPU*float64(size.GPUs)
	return Price{Hourly: rounded(hourly), Origin: FromSize, Estimate: true}
}
