package pricing

import (
	"strings"
	"testing"
	"time"

	"github.com/archscaler/archscaler/arch"
)

func TestShape(t *testing.T) {
	const amd, arm = arch.AMD64, arch.ARM64
	for name, want := range map[string]Shape{
		"m7g.xlarge":     {arm, 4, 16384, 0},
		"m6g.metal":      {arm, 64, 262144, 0},
		"m5.metal":       {amd, 96, 393216, 0},
		"m7a.metal-48xl": {amd, 192, 786432, 0},
		"c5n.9xlarge":    {amd, 36, 98304, 0},
		"c4.8xlarge":     {amd, 36, 61440, 0},
		"t4g.nano":       {arm, 2, 512, 0},
		"g4dn.12xlarge":  {amd, 48, 196608, 4},
		"g5g.2xlarge":    {arm, 8, 16384, 1},

		"m9g.4xlarge":        {arm, 16, 65536, 0},
		"r9i.large":          {amd, 2, 16384, 0},
		"m9g.metal":          {Arch: arm},
		"m3.medium":          {Arch: amd},
		"g5.8xlarge":         {Arch: amd},
		"im4gn.large":        {Arch: arm},
		"a1.large":           {Arch: arm},
		"p6e-gb200.36xlarge": {Arch: arm},

		"Standard_D16s_v3":      {amd, 16, 65536, 0},
		"Standard_D4ps_v5":      {arm, 4, 16384, 0},
		"Standard_D4pls_v5":     {arm, 4, 8192, 0},
		"standard_e8as_v4":      {amd, 8, 65536, 0},
		"Standard_F8s_v2":       {amd, 8, 16384, 0},
		"Standard_D64ps_v5":     {Arch: arm},
		"Standard_D3_v2":        {Arch: amd},
		"Standard_E8-4ds_v5":    {Arch: amd},
		"Standard_NC4as_T4_v3":  {Arch: amd},
		"n2-standard-8":         {amd, 8, 32768, 0},
		"n1-standard-4":         {amd, 4, 15360, 0},
		"t2a-standard-16":       {arm, 16, 65536, 0},
		"custom-4-16384":        {amd, 4, 16384, 0},
		"n2-custom-2-32768-ext": {amd, 2, 32768, 0},
		"a2-highgpu-1g":         {Arch: amd},
		"e2-medium":             {Arch: amd},

		"": {}, "mac2.metal": {}, "${TYPE}": {}, "mystery.xlarge": {},
	} {
		if got := Builtin().Shape(Offer{InstanceType: name}); got != want {
			t.Errorf("%q: got %+v, want %+v", name, got, want)
		}
	}
}

func TestPrice(t *testing.T) {
	const live Origin = "live"
	opts := Options{SpotDiscount: 0.75, Prices: map[string]float64{"m5.large": 0.08}, SpotPrices: map[string]float64{"m5.xlarge": 0.07}}
	catalog := Builtin().With(nil, map[Offer]Price{
		{InstanceType: "m5.large", Region: "r"}:                        {Hourly: 9, Origin: live},
		{InstanceType: "c5.large", Region: "r"}:                        {Hourly: 0.1, Origin: live},
		{InstanceType: "c5.large", Region: "r", Zone: "a", Spot: true}: {Hourly: 0.03, Origin: live},
		{InstanceType: "r5.large", Region: "r"}:                        {Origin: live},
	})
	for offer, want := range map[Offer]Price{
		{InstanceType: "m7g.xlarge", Region: "us-east-1"}:              {Hourly: 0.1632, Origin: FromRateCard},
		{InstanceType: "m7g.xlarge", Region: "eu-west-1"}:              {Hourly: 0.1632, Origin: FromRateCard, Approximate: true},
		{InstanceType: "m7g.xlarge", Spot: true}:                       {Hourly: 0.0408, Origin: FromRateCard, Estimate: true},
		{InstanceType: "m5.large", Region: "r"}:                        {Hourly: 0.08, Origin: FromConfig},
		{InstanceType: "m5.large", Spot: true}:                         {Hourly: 0.02, Origin: FromConfig, Estimate: true},
		{InstanceType: "m5.xlarge", Spot: true}:                        {Hourly: 0.07, Origin: FromConfig},
		{InstanceType: "c5.large", Region: "r", Zone: "a"}:             {Hourly: 0.1, Origin: live},
		{InstanceType: "c5.large", Region: "r", Zone: "a", Spot: true}: {Hourly: 0.03, Origin: live},
		{InstanceType: "c5.large", Region: "r", Zone: "b", Spot: true}: {Hourly: 0.025, Origin: live, Estimate: true},
		{InstanceType: "r5.large", Region: "r"}:                        {Hourly: 0.126, Origin: FromRateCard, Approximate: true},
		{InstanceType: "mystery"}:                                      {Hourly: 0.065, Origin: FromSize, Estimate: true},
	} {
		if got := catalog.Price(offer, Shape{}, opts); got != want {
			t.Errorf("%+v: got %+v, want %+v", offer, got, want)
		}
	}
}

func TestRateCard(t *testing.T) {
	date, region := Builtin().RateCard()
	if _, err := time.Parse(time.DateOnly, date); err != nil || region == "" {
		t.Errorf("the card is of %q in %q", date, region)
	}
	for name, listed := range Builtin().card.types {
		if listed.hourly <= 0 || listed.shape.CPU <= 0 || listed.shape.MemoryMiB <= 0 {
			t.Errorf("%s is incomplete: %+v", name, listed)
		}
		if guess := Builtin().Price(Offer{}, listed.shape, Options{}); guess.Hourly <= listed.hourly {
			t.Errorf("%s costs %v, but would be estimated at %v", name, listed.hourly, guess.Hourly)
		}
		// c5n is the one family off its series' ratio.
		named := shapeFromName(name)
		if named.Arch != listed.shape.Arch || named.CPU > 0 && named != listed.shape && !strings.HasPrefix(name, "c5n.") {
			t.Errorf("%s is %+v, but its name reads as %+v", name, listed.shape, named)
		}
	}
}

func BenchmarkParseRateCard(b *testing.B) {
	for b.Loop() {
		parseRateCard(rateCardText)
	}
}

func TestDiscountsComeOffListPrices(t *testing.T) {
	opts := DefaultOptions()
	opts.Prices = map[string]float64{"m5.2xlarge": 0.3}
	opts.Discounts = []Discount{{InstanceType: "m5.*", OnDemand: 0.25}, {OnDemand: 0.1, Spot: 0.1}}
	quotedSpot := Offer{InstanceType: "c5.large", Region: "r", Spot: true}
	catalog := Builtin().With(nil, map[Offer]Price{quotedSpot: {Hourly: 0.03, Origin: FromAWS}})
	for offer, want := range map[Offer]Price{
		{InstanceType: "m5.large"}:              {Hourly: 0.072, Origin: FromRateCard, Discount: 0.25},
		{InstanceType: "m5.large", Spot: true}:  {Hourly: 0.048, Origin: FromRateCard, Estimate: true},
		{InstanceType: "c5.large", OS: Windows}: {Hourly: 0.0765, Origin: FromRateCard, Discount: 0.1, Approximate: true},
		quotedSpot:                              {Hourly: 0.027, Origin: FromAWS, Discount: 0.1},
		{InstanceType: "m5.2xlarge"}:            {Hourly: 0.3, Origin: FromConfig},
		{InstanceType: "mystery"}:               {Hourly: 0.065, Origin: FromSize, Estimate: true},
	} {
		if got := catalog.Price(offer, Shape{}, opts); got != want {
			t.Errorf("%+v: got %+v, want %+v", offer, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for key, spoil := range map[string]func(*Options){
		"discounts[0].onDemand":     func(o *Options) { o.Discounts = []Discount{{OnDemand: 28}} },
		"discounts[1].spot":         func(o *Options) { o.Discounts = []Discount{{}, {Spot: -0.1}} },
		"discounts[0].instanceType": func(o *Options) { o.Discounts = []Discount{{InstanceType: "m[5"}} },
		"aws.refreshInterval":       func(o *Options) { o.AWS.RefreshInterval.Duration = time.Second },
		"aws.spotWindow":            func(o *Options) { o.AWS.SpotWindow.Duration = 1000 * time.Hour },
		"aws.spotTolerance":         func(o *Options) { o.AWS.SpotTolerance = 5 },
		"aws.exchangeRate":          func(o *Options) { o.AWS.ExchangeRate = -1 },
	} {
		opts := DefaultOptions()
		spoil(&opts)
		if err := opts.Validate(); err == nil || !strings.HasPrefix(err.Error(), key+":") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
