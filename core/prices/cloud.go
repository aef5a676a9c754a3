package prices

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

const (
	fetchTimeout = 5 * time.Minute
	// firstRetry doubles with each further failure, up to the refresh interval.
	firstRetry = 30 * time.Second
)

// cloud holds fetched prices, and knows when to fetch again.
type cloud struct {
	fetch Fetcher
	opts  pricing.AWSOptions
	sheet pricing.Sheet
	fault error
	// settled is unset while the sheet has prices worked out under other options.
	settled bool

	// wanted are the offers of pools, and asked those of the latest fetch.
	pools         []*nodepools.Declared
	wanted, asked map[pricing.Offer]bool
	due           time.Time
	retry         time.Duration

	running chan outcome
	cancel  context.CancelFunc
}

type outcome struct {
	sheet pricing.Sheet
	err   error
}

func (c *cloud) update(ctx context.Context, pools []*nodepools.Declared, opts pricing.AWSOptions, now time.Time) (changed bool) {
	if opts != c.opts {
		c.reconfigure(opts)
		changed = true
	}
	if !opts.Enabled || c.fetch == nil {
		return changed
	}
	select {
	case o := <-c.running:
		c.finish(o, now)
		changed = true
	default:
	}
	if !slices.Equal(pools, c.pools) {
		c.pools, c.wanted = pools, offersOf(pools)
	}
	if c.running == nil && (!now.Before(c.due) || c.wantsMore()) {
		c.start(ctx)
	}
	return changed
}

// reconfigure keeps the prices until better ones come, unless fetching is off.
func (c *cloud) reconfigure(opts pricing.AWSOptions) {
	if c.running != nil {
		c.cancel()
	}
	next := cloud{fetch: c.fetch, opts: opts}
	if opts.Enabled {
		next.sheet = c.sheet
	}
	*c = next
}

// offersOf leaves out zones, since a reply covers them all.
func offersOf(pools []*nodepools.Declared) map[pricing.Offer]bool {
	offers := map[pricing.Offer]bool{}
	add := func(o pricing.Offer) {
		o.Zone = ""
		offers[o] = true
	}
	for _, pool := range pools {
		add(pool.Offer)
		for i := range pool.Machines {
			if offer := pool.Machines[i].Offer; offer != pool.Offer {
				add(offer)
			}
		}
	}
	return offers
}

func (c *cloud) wantsMore() bool {
	for offer := range c.wanted {
		if !c.asked[offer] {
			return true
		}
	}
	return false
}

func (c *cloud) start(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	fetch, offers, opts, done := c.fetch, slices.Collect(maps.Keys(c.wanted)), c.opts, make(chan outcome, 1)
	c.running, c.cancel, c.asked = done, cancel, c.wanted
	go func() {
		defer cancel()
		sheet, err := fetch(ctx, offers, opts)
		done <- outcome{sheet, err}
	}()
}

func (c *cloud) finish(o outcome, now time.Time) {
	if c.settled {
		steady(o.sheet, c.sheet, c.opts.SpotTolerance)
	}
	c.sheet, c.fault, c.running = o.sheet.Over(c.sheet), o.err, nil
	c.settled = c.settled || len(o.sheet.Prices) > 0
	interval := c.opts.RefreshInterval.Duration
	if o.err == nil {
		c.retry, c.due = 0, now.Add(interval)
		return
	}
	c.retry = min(max(2*c.retry, firstRetry), interval)
	c.due = now.Add(c.retry)
}

// steady puts the held price back for each spot price that has barely moved. A
// slow drift is taken up once it has added up.
func steady(fresh, held pricing.Sheet, tolerance float64) {
	for offer, price := range fresh.Prices {
		if old := held.Prices[offer].Hourly; offer.Spot && math.Abs(price.Hourly-old) <= tolerance*old {
			price.Hourly = old
			fresh.Prices[offer] = price
		}
	}
}
