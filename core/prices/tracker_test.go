package prices_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/prices"
	standin "github.com/archscaler/archscaler/internal/awsstandin"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
	"github.com/archscaler/archscaler/pricing/aws"
)

var (
	regular = pricing.Offer{Provider: "aws", InstanceType: "m5.large", Region: "us-east-1", Zone: "a"}
	spot    = pricing.Offer{Provider: "aws", InstanceType: "m5.large", Region: "us-east-1", Zone: "a", Spot: true}
	other   = pricing.Offer{Provider: "aws", InstanceType: "c5.large", Region: "us-east-1", Zone: "a"}
)

func selling(onDemand, spotPrice string) (a standin.Account) {
	for _, name := range []string{"m5.large", "c5.large"} {
		a.Products = append(a.Products, standin.Product{Region: "us-east-1", Type: name, Price: onDemand})
		a.Spot = append(a.Spot, standin.SpotPrice{Type: name, Zone: "a", Price: spotPrice, Time: time.Now().Add(-100 * time.Hour)})
		a.Types = append(a.Types, standin.InstanceType{Name: name, VCPUs: 2, MemoryMiB: 8192, Architectures: []string{"x86_64"}})
	}
	return a
}

type scene struct {
	*testing.T
	*prices.Tracker
	aws      *standin.Server
	snapshot cluster.Snapshot
	opts     pricing.AWSOptions
	now      time.Time
}

func newScene(t *testing.T, account standin.Account) *scene {
	tracker, err := prices.NewTracker(prices.Sources{Fetch: aws.Fetch})
	if err != nil {
		t.Fatal(err)
	}
	s := &scene{T: t, Tracker: tracker, aws: standin.Start(t, account), opts: pricing.DefaultOptions().AWS, now: time.Now()}
	s.snapshot.Pools, s.opts.Enabled = []*nodepools.Declared{{Offer: spot}}, true
	return s
}

// after lets time pass, and reports whether AWS was then called.
func (s *scene) after(d time.Duration) bool {
	before := len(s.aws.Calls())
	s.now = s.now.Add(d)
	s.Update(s.Context(), &s.snapshot, s.opts, s.now)
	s.Await(s.now)
	return len(s.aws.Calls()) > before
}

func (s *scene) want(offer pricing.Offer, hourly float64, origin pricing.Origin, warning string) {
	s.Helper()
	if got := s.Catalog().Price(offer, pricing.Shape{}, pricing.DefaultOptions()); got.Hourly != hourly || got.Origin != origin {
		s.Errorf("got %+v, want %v from %s", got, hourly, origin)
	}
	if got := strings.Join(s.Warnings(), "\n"); !strings.Contains(got, warning) || warning == "" && got != "" {
		s.Errorf("got warnings %q, want %q", got, warning)
	}
}

func TestFetchesOnlyWhenOnAndDue(t *testing.T) {
	s := newScene(t, selling("0.1", "0.04"))
	step := func(what string, d time.Duration, want bool) {
		t.Helper()
		if got := s.after(d); got != want {
			t.Errorf("%s: called AWS: %v", what, got)
		}
	}
	s.opts.Enabled = false
	step("off", 0, false)
	s.opts.Enabled = true
	step("turned on", 0, true)
	step("within the interval", 59*time.Minute, false)
	step("after the interval", time.Minute, true)
	s.snapshot.Pools = []*nodepools.Declared{{Offer: spot, Replicas: 1}}
	step("a resized pool", 0, false)
	s.snapshot.Pools = []*nodepools.Declared{{Offer: spot, Machines: []nodepools.Machine{{Offer: other}}}}
	step("a machine of another type", 0, true)
	s.want(other, 0.1, pricing.FromAWS, "")
	s.opts.Enabled = false
	step("turned off", 2*time.Hour, false)
	s.want(regular, 0.096, pricing.FromRateCard, "")
}

func TestTheLastGoodPricesOutliveFailures(t *testing.T) {
	s := newScene(t, selling("0.1", "0.04"))
	s.after(0)
	s.aws.Set(standin.Account{Intercept: func(standin.Call) (string, int) { return "UnauthorizedOperation", http.StatusForbidden }})
	s.after(time.Hour)
	s.want(spot, 0.04, pricing.FromAWS, "ec2:DescribeSpotPriceHistory: UnauthorizedOperation")

	s.aws.Set(standin.Account{})
	if got := fmt.Sprint(s.after(29*time.Second), s.after(time.Second), s.after(59*time.Second), s.after(time.Second)); got != "false true false true" {
		t.Errorf("retries after 29, 30, 89 and 90 s: %s", got)
	}
	s.want(regular, 0.1, pricing.FromAWS, "nothing is listed")

	s.aws.Set(selling("0.101", "0.04"))
	s.after(2 * time.Minute)
	s.want(regular, 0.101, pricing.FromAWS, "")
}

func TestAWobbleMovesNothing(t *testing.T) {
	s := newScene(t, standin.Account{})
	for _, c := range []struct {
		quoted string
		want   float64
	}{{"0.04", 0.04}, {"0.0415", 0.04}, {"0.0385", 0.04}, {"0.0419", 0.04}, {"0.0425", 0.0425}, {"0.02", 0.02}} {
		s.aws.Set(selling("0.1", c.quoted))
		s.after(time.Hour)
		s.want(spot, c.want, pricing.FromAWS, "")
	}
	spike := selling("0.1", "0.02")
	spike.Spot = append(spike.Spot, standin.SpotPrice{Type: "m5.large", Zone: "a", Price: "0.04", Time: time.Now().Add(-30 * time.Minute)})
	s.aws.Set(spike)
	s.after(time.Hour)
	s.want(spot, 0.02, pricing.FromAWS, "")

	s.opts.SpotWindow.Duration = 0
	s.after(0)
	s.want(spot, 0.04, pricing.FromAWS, "")
}

func TestAHangingCallHoldsNothingUp(t *testing.T) {
	called, dropped := make(chan bool, 10), make(chan bool, 10)
	s := newScene(t, standin.Account{Intercept: func(call standin.Call) (string, int) {
		called <- true
		<-call.Done
		dropped <- true
		return "", 0
	}})
	s.Update(t.Context(), &s.snapshot, s.opts, s.now)
	<-called
	if s.Update(t.Context(), &s.snapshot, s.opts, s.now.Add(2*time.Hour)) || len(dropped) > 0 {
		t.Error("an update waited for the call")
	}
	s.want(regular, 0.096, pricing.FromRateCard, "")
	s.opts.Enabled = false
	s.after(0)
	<-dropped
}

func TestTheConfigMap(t *testing.T) {
	s := newScene(t, selling("0.1", "0.04"))
	set := func(configMap *corev1.ConfigMap) {
		s.snapshot.ConfigMaps = map[string]*corev1.ConfigMap{prices.ConfigMapName: configMap}
		s.after(0)
	}
	const file = "{version: 1, prices: [{region: us-east-1, instanceType: m5.large, hourly: 7}, {region: us-east-1, instanceType: c5.large, hourly: 8}]}"
	set(&corev1.ConfigMap{Data: map[string]string{"ours.yaml": file}})
	s.want(regular, 0.1, pricing.FromAWS, "")
	s.want(other, 8, pricing.FromFile, "")
	set(&corev1.ConfigMap{Data: map[string]string{"ours.yaml": "version: 9"}})
	s.want(other, 8, pricing.FromFile, "needs a newer archscaler")
	set(&corev1.ConfigMap{Data: map[string]string{"a": file, "b": file}})
	s.want(other, 8, pricing.FromFile, "one key")
	set(nil)
	s.want(other, 0.085, pricing.FromRateCard, "")
	set(&corev1.ConfigMap{BinaryData: map[string][]byte{"prices.json": []byte(file)}})
	s.want(other, 8, pricing.FromFile, "")
}
