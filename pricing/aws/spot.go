package aws

import (
	"cmp"
	"context"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/archscaler/archscaler/pricing"
)

var spotProducts = map[pricing.OS][]string{
	pricing.Linux:   {"Linux/UNIX", "Linux/UNIX (Amazon VPC)"},
	pricing.Windows: {"Windows", "Windows (Amazon VPC)"},
}

// change is a spot price, which holds from its time until the next one's.
type change struct {
	at     time.Time
	hourly float64
}

func (r *region) spot(ctx context.Context, system pricing.OS, instanceTypes []string) error {
	client, start := ec2.NewFromConfig(r.cfg), r.now.Add(-r.opts.SpotWindow.Duration)
	found := map[string]bool{}
	for names := range slices.Chunk(instanceTypes, maxFilterValues) {
		rows, err := allPages(func(token *string) ([]types.SpotPrice, *string, error) {
			page, err := client.DescribeSpotPriceHistory(ctx, &ec2.DescribeSpotPriceHistoryInput{
				Filters: typeFilter(names), ProductDescriptions: spotProducts[system], StartTime: &start, NextToken: token,
			})
			if err != nil {
				return nil, nil, err
			}
			return page.SpotPriceHistory, page.NextToken, nil
		})
		if err != nil {
			return err
		}
		for offer, history := range r.histories(system, rows) {
			found[offer.InstanceType] = true
			r.sheet.Prices[offer] = r.price(average(history, start, r.now))
		}
	}
	return unanswered(instanceTypes, func(name string) bool { return found[name] })
}

func (r *region) histories(system pricing.OS, rows []types.SpotPrice) map[pricing.Offer][]change {
	histories := map[pricing.Offer][]change{}
	for _, row := range rows {
		offer := r.offer(string(row.InstanceType), system)
		offer.Spot, offer.Zone = true, sdk.ToString(row.AvailabilityZone)
		if hourly := amount(sdk.ToString(row.SpotPrice)); hourly > 0 && offer.InstanceType != "" && offer.Zone != "" {
			histories[offer] = append(histories[offer], change{sdk.ToTime(row.Timestamp), hourly})
		}
	}
	return histories
}

// average weighs each price by how long it held between start and end. The
// history is in no order and not empty. Over no time, it gives the newest price.
func average(history []change, start, end time.Time) float64 {
	slices.SortFunc(history, func(a, b change) int { return cmp.Or(b.at.Compare(a.at), cmp.Compare(b.hourly, a.hourly)) })
	var cost, hours float64
	for _, c := range history {
		from := slices.MaxFunc([]time.Time{c.at, start}, time.Time.Compare)
		if held := end.Sub(from).Hours(); held > 0 {
			cost, hours, end = cost+c.hourly*held, hours+held, from
		}
	}
	if hours == 0 {
		return history[0].hourly
	}
	return cost / hours
}
