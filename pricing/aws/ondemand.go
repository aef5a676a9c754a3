package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	pricelist "github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"

	"github.com/archscaler/archscaler/pricing"
)

// product is the part of a Price List entry that we read. The keys of its maps
// are opaque.
type product struct {
	Product struct {
		Attributes struct {
			InstanceType string
		}
	}
	Terms struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct {
				Unit         string
				PricePerUnit map[string]string
			}
		}
	}
}

func (p product) hourly(currency string) (highest float64) {
	for _, term := range p.Terms.OnDemand {
		for _, dimension := range term.PriceDimensions {
			if dimension.Unit == "Hrs" {
				highest = max(highest, amount(dimension.PricePerUnit[currency]))
			}
		}
	}
	return highest
}

func (r *region) onDemand(ctx context.Context, system pricing.OS, instanceTypes []string) error {
	client := pricelist.NewFromConfig(r.cfg, func(o *pricelist.Options) { o.Region = r.priceList })
	found := map[string]bool{}
	for _, name := range instanceTypes {
		prices, err := r.listPrices(ctx, client, system, name, "Shared")
		// A metal type may be listed only as dedicated, which it is by nature.
		if err == nil && len(prices) == 0 && strings.Contains(name, ".metal") {
			prices, err = r.listPrices(ctx, client, system, name, "Dedicated")
		}
		if err != nil {
			return err
		}
		found[name] = len(prices) > 0
		for listed, hourly := range prices {
			r.sheet.Prices[r.offer(listed, system)] = r.price(hourly)
		}
	}
	return unanswered(instanceTypes, func(name string) bool { return found[name] })
}

// listPrices keeps the highest of a type's prices. For Windows that is the one
// with the licence included.
func (r *region) listPrices(ctx context.Context, client *pricelist.Client, system pricing.OS, instanceType, tenancy string) (map[string]float64, error) {
	filters := r.productFilters(system, instanceType, tenancy)
	products, err := allPages(func(token *string) ([]product, *string, error) {
		page, err := client.GetProducts(ctx, &pricelist.GetProductsInput{
			ServiceCode: new("AmazonEC2"), FormatVersion: new("aws_v1"), Filters: filters, MaxResults: new(int32(100)), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		products := make([]product, len(page.PriceList))
		for i, entry := range page.PriceList {
			if err := json.Unmarshal([]byte(entry), &products[i]); err != nil {
				return nil, nil, fmt.Errorf("an entry of the price list cannot be read: %w", err)
			}
		}
		return products, page.NextToken, nil
	})
	prices := map[string]float64{}
	for _, p := range products {
		if name, hourly := p.Product.Attributes.InstanceType, p.hourly(r.currency); name != "" && hourly > 0 {
			prices[name] = max(prices[name], hourly)
		}
	}
	return prices, err
}

// productFilters leave out the product family, which differs for metal types.
func (r *region) productFilters(system pricing.OS, instanceType, tenancy string) (filters []types.Filter) {
	match := func(field, value string) {
		filters = append(filters, types.Filter{Type: types.FilterTypeTermMatch, Field: &field, Value: &value})
	}
	match("regionCode", r.name)
	match("operatingSystem", map[pricing.OS]string{pricing.Linux: "Linux", pricing.Windows: "Windows"}[system])
	match("preInstalledSw", "NA")
	match("tenancy", tenancy)
	match("capacitystatus", "Used")
	match("marketoption", "OnDemand")
	if instanceType != Every {
		match("instanceType", instanceType)
	}
	return filters
}
