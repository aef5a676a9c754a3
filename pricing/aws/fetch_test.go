package aws

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/archscaler/archscaler/arch"
	standin "github.com/archscaler/archscaler/internal/awsstandin"
	"github.com/archscaler/archscaler/pricing"
)

const home = "us-west-2"

func onDemand(name string) pricing.Offer {
	return pricing.Offer{Provider: "aws", InstanceType: name, Region: home}
}

func spot(name, zone string) pricing.Offer {
	return pricing.Offer{Provider: "aws", InstanceType: name, Region: home, Zone: zone, Spot: true}
}

func windows(o pricing.Offer) pricing.Offer {
	o.OS = pricing.Windows
	return o
}

func ago(hours int) time.Time { return time.Now().Add(-time.Duration(hours) * time.Hour) }

// selling lists types at 0.1 on demand, and at 0.04 as spot in zone a.
func selling(names ...string) (a standin.Account) {
	for _, name := range names {
		a.Products = append(a.Products, standin.Product{Region: home, Type: name, Price: "0.1000000000"})
		a.Spot = append(a.Spot, standin.SpotPrice{Type: name, Zone: "a", Price: "0.040000", Time: ago(500)})
		a.Types = append(a.Types, standin.InstanceType{Name: name, VCPUs: 2, MemoryMiB: 8192, Architectures: []string{"x86_64"}})
	}
	return a
}

func fetch(t *testing.T, offers ...pricing.Offer) (pricing.Sheet, error) {
	return Fetch(t.Context(), offers, pricing.DefaultOptions().AWS)
}

func wantPrices(t *testing.T, sheet pricing.Sheet, want map[pricing.Offer]float64) {
	t.Helper()
	got := map[pricing.Offer]float64{}
	for offer, price := range sheet.Prices {
		got[offer] = price.Hourly
		if price.Origin != pricing.FromAWS || time.Since(price.Fetched) > time.Hour {
			t.Errorf("%+v is marked as %+v", offer, price)
		}
	}
	if diff := gocmp.Diff(want, got, cmpopts.EquateApprox(1e-2, 0), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("prices (-want +got):\n%s", diff)
	}
}

// wantError checks that err has each part, or is nil if there are none.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if len(parts) == 0 && err != nil {
		t.Errorf("unexpected error: %v", err)
	}
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("got error %v, want one with %s", err, part)
		}
	}
}

func TestOnlyTheRightRowOfThePriceListCounts(t *testing.T) {
	account := selling("m5.large", "p5.48xlarge", "m5.metal", "m6g.metal")
	row := func(name, price string, attributes ...string) standin.Product {
		p := standin.Product{Region: home, Type: name, Price: price, Attributes: map[string]string{}}
		for i := 0; i < len(attributes); i += 2 {
			p.Attributes[attributes[i]] = attributes[i+1]
		}
		return p
	}
	account.Products = []standin.Product{
		row("m5.large", "1", "regionCode", "eu-west-1"),
		row("m5.large", "2", "operatingSystem", "RHEL"),
		row("m5.large", "3", "preInstalledSw", "SQL Web"),
		row("m5.large", "4", "tenancy", "Dedicated"),
		row("m5.large", "5", "capacitystatus", "UnusedCapacityReservation"),
		row("m5.large", "6", "marketoption", "CapacityBlock"),
		row("m5.large", "0.0960000000"),
		row("m5.large", "0.1880000000", "operatingSystem", "Windows", "licenseModel", "No License required"),
		row("m5.large", "0.0960000000", "operatingSystem", "Windows", "licenseModel", "Bring your own license"),
		row("p5.48xlarge", "55.0400000000"),
		row("p5.48xlarge", "0.0000000000", "marketoption", "CapacityBlock"),
		row("p5.48xlarge", "0.0000000000"),
		row("", "0.0000000000"),
		row("m5.metal", "4.6080000000"),
		row("m5.metal", "5", "tenancy", "Dedicated"),
		row("m6g.metal", "2.6112000000", "tenancy", "Dedicated"),
	}
	standin.Start(t, account)

	sheet, err := fetch(t, onDemand("m5.large"), windows(onDemand("m5.large")), onDemand("p5.48xlarge"), onDemand("m5.metal"), onDemand("m6g.metal"))
	wantError(t, err)
	wantPrices(t, sheet, map[pricing.Offer]float64{
		onDemand("m5.large"): 0.096, windows(onDemand("m5.large")): 0.188, onDemand("p5.48xlarge"): 55.04,
		onDemand("m5.metal"): 4.608, onDemand("m6g.metal"): 2.6112,
	})

	sheet, err = fetch(t, onDemand(Every))
	wantError(t, err)
	wantPrices(t, sheet, map[pricing.Offer]float64{onDemand("m5.large"): 0.096, onDemand("p5.48xlarge"): 55.04, onDemand("m5.metal"): 4.608})
}

func TestAPriceThatIsNoPositiveNumberIsUnknown(t *testing.T) {
	server := standin.Start(t, standin.Account{})
	for _, price := range []string{"0.0000000000", "", "N/A", "-1", "NaN", "Inf"} {
		account := selling("m5.large")
		account.Products[0].Price, account.Spot[0].Price = price, price
		server.Set(account)
		sheet, err := fetch(t, spot("m5.large", "a"))
		wantError(t, err, `pricing:GetProducts: nothing is listed for ["m5.large"]`, "DescribeSpotPriceHistory: nothing")
		wantPrices(t, sheet, nil)
	}
}

func TestEmptyRepliesAreReported(t *testing.T) {
	standin.Start(t, standin.Account{})
	for _, offer := range []pricing.Offer{spot("m5.large", "a"), onDemand(Every)} {
		sheet, err := fetch(t, offer)
		wantError(t, err, "GetProducts: nothing is listed", "DescribeInstanceTypes: nothing is listed")
		wantPrices(t, sheet, nil)
	}
}

func TestAnUnknownTypeSpoilsNoOther(t *testing.T) {
	standin.Start(t, selling("m5.large"))
	sheet, err := fetch(t, spot("a0.typo", "a"), spot("m5.large", "a"))
	wantError(t, err, `nothing is listed for ["a0.typo"]`)
	wantPrices(t, sheet, map[pricing.Offer]float64{onDemand("m5.large"): 0.1, spot("m5.large", "a"): 0.04})
	if len(sheet.Shapes) != 1 {
		t.Errorf("got shapes %v", sheet.Shapes)
	}
}

func TestEachPartitionHasItsEndpointAndCurrency(t *testing.T) {
	server := standin.Start(t, standin.Account{})
	for _, c := range []struct{ region, endpoint, currency string }{
		{"us-west-2", "us-east-1", ""}, {"sa-east-1", "us-east-1", ""}, {"us-gov-west-1", "us-east-1", ""},
		{"eu-west-3", "eu-central-1", ""}, {"ap-northeast-1", "ap-south-1", ""},
		{"us-iso-west-1", "us-iso-east-1", ""}, {"us-isob-east-1", "us-isob-east-1", ""},
		{"us-isof-east-1", "us-isof-south-1", ""}, {"eu-isoe-west-1", "eu-isoe-west-1", ""},
		{"cn-north-1", "cn-northwest-1", "CNY"}, {"eusc-de-east-1", "eusc-de-east-1", "EUR"},
	} {
		account := selling("m5.large")
		account.Products[0].Region, account.Products[0].Currency = c.region, c.currency
		server.Set(account)
		regular, cheap := onDemand("m5.large"), spot("m5.large", "a")
		regular.Region, cheap.Region = c.region, c.region
		rate, before := 1.0, len(server.Calls())
		if c.currency != "" {
			sheet, err := fetch(t, cheap)
			wantError(t, err, c.currency, "pricing.aws.exchangeRate")
			wantPrices(t, sheet, nil)
			rate = 0.25
		}
		sheet, err := Fetch(t.Context(), []pricing.Offer{cheap}, pricing.AWSOptions{ExchangeRate: 0.25})
		wantError(t, err)
		wantPrices(t, sheet, map[pricing.Offer]float64{regular: 0.1 * rate, cheap: 0.04 * rate})
		for _, call := range server.Calls()[before:] {
			if want := cmp.Or(map[string]string{standin.GetProducts: c.endpoint}[call.Action], c.region); call.Region != want {
				t.Errorf("%s for %s went to %s, want %s", call.Action, c.region, call.Region, want)
			}
		}
	}
}

func TestAnOfferWithNoRegion(t *testing.T) {
	standin.Start(t, selling("m5.large", "c5.large"))
	nowhere := pricing.Offer{Provider: "aws", InstanceType: "m5.large"}
	_, err := fetch(t, nowhere)
	wantError(t, err, "AWS_REGION")

	sheet, err := fetch(t, nowhere, onDemand("c5.large"))
	wantError(t, err)
	wantPrices(t, sheet, map[pricing.Offer]float64{onDemand("m5.large"): 0.1, onDemand("c5.large"): 0.1})

	t.Setenv("AWS_REGION", home)
	sheet, err = fetch(t, nowhere)
	wantError(t, err)
	if got := pricing.Builtin().With(sheet.Shapes, sheet.Prices).Price(nowhere, pricing.Shape{}, pricing.Options{}); got.Hourly != 0.1 {
		t.Errorf("got %+v", got)
	}
}

func TestOtherCloudsCauseNoCall(t *testing.T) {
	server := standin.Start(t, standin.Account{})
	_, err := fetch(t, pricing.Offer{Provider: "azure", InstanceType: "Standard_D4s_v5", Region: "westus"})
	wantError(t, err)
	if calls := server.Calls(); len(calls) > 0 {
		t.Errorf("got calls %v", calls)
	}
}

func TestPaging(t *testing.T) {
	var names []string
	offers, want := []pricing.Offer{onDemand(Every)}, map[pricing.Offer]float64{}
	for i := range 230 {
		name := fmt.Sprintf("m%d.large", i)
		names, offers = append(names, name), append(offers, spot(name, "a"))
		want[onDemand(name)], want[spot(name, "a")] = 0.1, 0.04
	}
	for name, habit := range map[string]func(*standin.Account){
		"empty last token":      func(*standin.Account) {},
		"absent last token":     func(a *standin.Account) { a.NoLastToken = true },
		"short and empty pages": func(a *standin.Account) { a.PageSize = 30 },
		"a token lapses":        func(a *standin.Account) { a.Intercept = lapsing(1) },
	} {
		t.Run(name, func(t *testing.T) {
			account := selling(names...)
			habit(&account)
			standin.Start(t, account)
			sheet, err := fetch(t, offers...)
			wantError(t, err)
			wantPrices(t, sheet, want)
			if len(sheet.Shapes) != len(names) {
				t.Errorf("got %d shapes", len(sheet.Shapes))
			}
		})
	}
	t.Run("every token lapses", func(t *testing.T) {
		account := selling(names...)
		account.Intercept = lapsing(math.MaxInt)
		standin.Start(t, account)
		sheet, err := fetch(t, onDemand(Every))
		wantError(t, err, "ExpiredNextTokenException")
		wantPrices(t, sheet, nil)
	})
	t.Run("no end", func(t *testing.T) {
		_, err := allPages(func(*string) ([]int, *string, error) { return nil, new("again"), nil })
		wantError(t, err, "do not end")
	})
}

// lapsing refuses the price list's third page some times.
func lapsing(times int) func(standin.Call) (string, int) {
	var mu sync.Mutex
	return func(call standin.Call) (string, int) {
		mu.Lock()
		defer mu.Unlock()
		if call.Action != standin.GetProducts || call.Token != "2" || times == 0 {
			return "", 0
		}
		times--
		return "ExpiredNextTokenException", http.StatusBadRequest
	}
}

func TestSpotPrices(t *testing.T) {
	account := selling("m5.large")
	account.PageSize = 2
	account.Spot = []standin.SpotPrice{
		{Zone: "a", Price: "0.08", Time: ago(12)},
		{Zone: "b", Price: "0.03", Time: ago(2000)},
		{Zone: "a", Price: "0.02", Time: ago(6), Product: "Linux/UNIX (Amazon VPC)"},
		{Zone: "a", Price: "0.90", Time: ago(60)},
		{Zone: "a", Price: "0.04", Time: ago(30)},
		{Zone: "a", Price: "0.08", Time: ago(12), Product: "Linux/UNIX (Amazon VPC)"},
		{Zone: "a", Price: "0.50", Time: ago(1), Product: "SUSE Linux"},
		{Zone: "a", Price: "0.13", Time: ago(40), Product: "Windows"},
		{Zone: "c", Price: "0.05", Time: ago(3)},
	}
	for i := range account.Spot {
		account.Spot[i].Type = "m5.large"
	}
	account.Products = append(account.Products, standin.Product{Region: home, Type: "m5.large", Price: "0.2", Attributes: map[string]string{"operatingSystem": "Windows"}})
	standin.Start(t, account)
	offers := []pricing.Offer{spot("m5.large", "d"), windows(spot("m5.large", "a"))}
	want := map[pricing.Offer]float64{
		onDemand("m5.large"): 0.1, windows(onDemand("m5.large")): 0.2, windows(spot("m5.large", "a")): 0.13,
		spot("m5.large", "a"): (12*0.04 + 6*0.08 + 6*0.02) / 24, spot("m5.large", "b"): 0.03, spot("m5.large", "c"): 0.05,
	}

	sheet, err := fetch(t, offers...)
	wantError(t, err)
	wantPrices(t, sheet, want)
	if got := pricing.Builtin().With(nil, sheet.Prices).Price(offers[0], pricing.Shape{}, pricing.DefaultOptions()); !got.Estimate || got.Hourly != 0.05 {
		t.Errorf("a zone with no row costs %+v, want an estimate from the on-demand price", got)
	}

	sheet, err = Fetch(t.Context(), offers, pricing.AWSOptions{})
	wantError(t, err)
	want[spot("m5.large", "a")] = 0.02
	wantPrices(t, sheet, want)
}

func TestShapes(t *testing.T) {
	x86, nvidia := []string{"x86_64"}, func(n int) []standin.GPU { return []standin.GPU{{Manufacturer: "NVIDIA", Count: n}} }
	account := selling("m5.large")
	account.Types = []standin.InstanceType{
		{Name: "t2.small", VCPUs: 1, MemoryMiB: 2048, Architectures: []string{"i386", "x86_64"}},
		{Name: "g5g.xlarge", VCPUs: 4, MemoryMiB: 8192, Architectures: []string{"arm64"}, GPUs: nvidia(1)},
		{Name: "p5.48xlarge", VCPUs: 192, MemoryMiB: 2097152, Architectures: x86, GPUs: nvidia(8)},
		{Name: "g6f.large", VCPUs: 2, MemoryMiB: 8192, Architectures: x86, GPUs: nvidia(0)},
		{Name: "g4ad.xlarge", VCPUs: 4, MemoryMiB: 16384, Architectures: x86, GPUs: []standin.GPU{{Manufacturer: "AMD", Count: 1}}},
		{Name: "mac1.metal", VCPUs: 12, MemoryMiB: 32768, Architectures: []string{"x86_64_mac"}},
		{Name: "mac2.metal", VCPUs: 8, MemoryMiB: 16384, Architectures: []string{"arm64_mac"}},
		{Name: "blank.large"},
	}
	standin.Start(t, account)
	sheet, err := fetch(t, onDemand(Every))
	wantError(t, err)
	want := map[string]pricing.Shape{
		"t2.small":    {Arch: arch.AMD64, CPU: 1, MemoryMiB: 2048},
		"g5g.xlarge":  {Arch: arch.ARM64, CPU: 4, MemoryMiB: 8192, GPUs: 1},
		"p5.48xlarge": {Arch: arch.AMD64, CPU: 192, MemoryMiB: 2097152, GPUs: 8},
		"g6f.large":   {Arch: arch.AMD64, CPU: 2, MemoryMiB: 8192, GPUs: 1},
		"g4ad.xlarge": {Arch: arch.AMD64, CPU: 4, MemoryMiB: 16384},
	}
	if diff := gocmp.Diff(want, sheet.Shapes); diff != "" {
		t.Errorf("shapes (-want +got):\n%s", diff)
	}
}

// The statuses here are not those of the codes, since only codes may count.
func TestThrottlingIsRetried(t *testing.T) {
	account := selling("m5.large")
	var throttled sync.Map
	account.Intercept = func(call standin.Call) (string, int) {
		if _, before := throttled.LoadOrStore(call.Action, true); before || call.Action == standin.InstanceTypes {
			return "", 0
		}
		return cmp.Or(map[string]string{standin.GetProducts: "ThrottlingException"}[call.Action], "RequestLimitExceeded"), http.StatusForbidden
	}
	server := standin.Start(t, account)
	sheet, err := fetch(t, spot("m5.large", "a"))
	wantError(t, err)
	wantPrices(t, sheet, map[pricing.Offer]float64{onDemand("m5.large"): 0.1, spot("m5.large", "a"): 0.04})
	if calls := server.Calls(); len(calls) != 5 {
		t.Errorf("got calls %v, want three and two retries", calls)
	}
}

func TestARefusalNamesTheActionAndKeepsTheRest(t *testing.T) {
	server := standin.Start(t, standin.Account{})
	regular := map[pricing.Offer]float64{onDemand("m5.large"): 0.1, onDemand("c5.large"): 0.1}
	cheap := map[pricing.Offer]float64{spot("m5.large", "a"): 0.04}
	for _, c := range []struct {
		action, code, attempts string
		status, calls          int
		left                   map[pricing.Offer]float64
	}{
		{"pricing:GetProducts", "AccessDeniedException", "3", 400, 3, cheap},
		{"ec2:DescribeSpotPriceHistory", "UnauthorizedOperation", "3", 403, 4, regular},
		{"pricing:GetProducts", "ThrottlingException", "1", 400, 3, cheap},
		{"ec2:DescribeSpotPriceHistory", "Unavailable", "2", 503, 5, regular},
	} {
		t.Setenv("AWS_MAX_ATTEMPTS", c.attempts)
		account := selling("m5.large", "c5.large")
		account.Intercept = func(call standin.Call) (string, int) {
			if strings.HasSuffix(c.action, call.Action) {
				return c.code, c.status
			}
			return "", 0
		}
		server.Set(account)
		before := len(server.Calls())
		sheet, err := fetch(t, spot("m5.large", "a"), onDemand("c5.large"))
		wantError(t, err, c.action+": "+c.code)
		wantPrices(t, sheet, c.left)
		if calls := server.Calls()[before:]; len(calls) != c.calls {
			t.Errorf("%s: got calls %v, want %d", c.code, calls, c.calls)
		}
	}
}

func TestCredentials(t *testing.T) {
	server := standin.Start(t, selling("m5.large"))
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err := fetch(t, onDemand("m5.large"))
	wantError(t, err, "find credentials")
	if calls := server.Calls(); len(calls) > 0 {
		t.Errorf("with no credentials, got calls %v", calls)
	}

	// These are the forms in which the Cloud Credential Operator writes its Secret.
	for key, profile := range map[string]string{
		"minted":  "aws_access_key_id = minted\naws_secret_access_key = dummy",
		"rotated": "aws_access_key_id = rotated\naws_secret_access_key = dummy",
		"assumed": "role_arn = arn:aws:iam::123456789012:role/prices\nweb_identity_token_file = " + write("token", "dummy"),
	} {
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", write("credentials", "[default]\n"+profile))
		_, err := fetch(t, onDemand("m5.large"))
		wantError(t, err)
		if calls := server.Calls(); calls[len(calls)-1].Key != key {
			t.Errorf("got calls %v, want the last one signed by %s", calls, key)
		}
	}
}
