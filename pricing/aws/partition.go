package aws

import "strings"

const usd = "USD"

// partition is a group of regions with one currency and one Price List endpoint.
type partition struct {
	prefix string
	// priceList is the region of the endpoint. Most regions have none.
	priceList string
	currency  string
}

var partitions = []partition{
	{"cn-", "cn-northwest-1", "CNY"},
	{"eusc-", "eusc-de-east-1", "EUR"},
	{"us-iso-", "us-iso-east-1", usd},
	{"us-isob-", "us-isob-east-1", usd},
	{"us-isof-", "us-isof-south-1", usd},
	{"eu-isoe-", "eu-isoe-west-1", usd},
	{"eu-", "eu-central-1", usd},
	{"ap-", "ap-south-1", usd},
}

func partitionOf(region string) partition {
	for _, p := range partitions {
		if strings.HasPrefix(region, p.prefix) {
			return p
		}
	}
	// GovCloud's prices are here too.
	return partition{priceList: "us-east-1", currency: usd}
}
