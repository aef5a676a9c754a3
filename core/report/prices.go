package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/pricing"
)

// Prices writes a table of what one machine of each pool costs, and who says so.
func Prices(w io.Writer, p *plan.Plan, now time.Time) error {
	var rows, warnings [][]string
	for _, pool := range p.Pools {
		market := "on demand"
		if pool.Spot {
			market = "spot"
		}
		if system := pool.Pool.Offer.OS; system != pricing.Linux {
			market += ", " + string(system)
		}
		rows = append(rows, []string{
			pool.Name, cmp.Or(pool.InstanceType, "-"), pool.Arch, cmp.Or(pool.Zone, "-"), market,
			strconv.FormatFloat(pool.Price.Hourly, 'f', 4, 64), age(pool.Price, now), origin(pool),
		})
	}
	for _, warning := range p.Warnings {
		warnings = append(warnings, []string{warning})
	}
	var out page
	out.section("Prices of one machine", []string{"POOL", "TYPE", "ARCH", "ZONE", "MARKET", "USD/H", "AGE", "ORIGIN"}, rows)
	out.section("Warnings", nil, warnings)
	_, err := io.WriteString(w, out.String())
	return err
}

func age(price plan.Price, now time.Time) string {
	stated := price.Fetched
	if price.Origin == pricing.FromRateCard {
		date, _ := pricing.Builtin().RateCard()
		stated, _ = time.Parse(time.DateOnly, date) // the card's own test checks it
	}
	if stated.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(now.Sub(stated), 0))
}

func origin(pool plan.PoolStatus) string {
	text := string(pool.Pool.Sources.Price)
	if pool.Price.Discount > 0 {
		text += fmt.Sprintf(", less %.4g%%", 100*pool.Price.Discount)
	}
	return text + caveat(pool.Price)
}
