package pricing

import (
	"cmp"
	"sync"
)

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
	// region is that of all the prices, if they share one.
	region string
}

var builtin = sync.OnceValue(func() *Catalog { return &Catalog{card: parseRateCard(rateCardText)} })

// Builtin returns the catalog of the embedded rate card.
func Builtin() *Catalog { return builtin() }

// RateCard returns the day (YYYY-MM-DD) and the region of the embedded prices.
func (c *Catalog) RateCard() (date, region string) { return c.card.date, c.card.region }

// With returns a catalog in which these shapes, by instance type, and prices
// come before the rate card. A price with no zone holds for its whole region.
// If all prices are of one region, an offer that states none is taken to be there.
// The maps replace those of an earlier With, and must not be changed afterwards.
func (c *Catalog) With(shapes map[string]Shape, prices map[Offer]Price) *Catalog {
	return &Catalog{card: c.card, shapes: shapes, prices: prices, region: soleRegion(prices)}
}

func soleRegion(prices map[Offer]Price) (region string) {
	for o := range prices {
		if region != "" && region != o.Region {
			return ""
		}
		region = o.Region
	}
	return region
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
// rate card's, and an estimate from size. Negotiated discounts come off the
// second and third.
func (c *Catalog) Price(o Offer, size Shape, opts Options) Price {
	price := c.undiscounted(o, size, opts)
	if price.Origin != FromConfig && price.Origin != FromSize {
		price.Discount = opts.discountOn(o)
		price.Hourly = rounded(price.Hourly * (1 - price.Discount))
	}
	return price
}

func (c *Catalog) undiscounted(o Offer, size Shape, opts Options) Price {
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
	price := c.undiscounted(o, size, opts)
	price.Hourly = rounded(price.Hourly * (1 - opts.SpotDiscount))
	price.Estimate = true
	return price
}

func (c *Catalog) quoted(o Offer, own map[string]float64) (Price, bool) {
	if hourly := own[o.InstanceType]; hourly > 0 {
		return Price{Hourly: hourly, Origin: FromConfig}, true
	}
	o.Region = cmp.Or(o.Region, c.region)
	if price := c.prices[o]; price.Hourly > 0 {
		return price, true
	}
	o.Zone = ""
	price := c.prices[o]
	return price, price.Hourly > 0
}

func (c *Catalog) listed(o Offer, size Shape) Price {
	if listed, ok := c.card.types[o.InstanceType]; ok {
		elsewhere := o.Region != "" && o.Region != c.card.region
		return Price{Hourly: listed.hourly, Origin: FromRateCard, Approximate: elsewhere || o.OS != Linux}
	}
	hourly := estimatePerCPU*float64(max(size.CPU, 1)) +
		estimatePerGiB*float64(size.MemoryMiB)/1024 +
		estimatePerGPU*float64(size.GPUs)
	return Price{Hourly: rounded(hourly), Origin: FromSize, Estimate: true}
}
