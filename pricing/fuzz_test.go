package pricing

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// A price file that is accepted holds the same once it is written again.
func FuzzReadSheet(f *testing.F) {
	f.Add(versionOne)
	f.Add("version: 1\nprices:\n- {region: r, instanceType: t, hourly: 1e-9, fetched: 2026-07-20 12:00:00.5+02:00}\n")
	f.Fuzz(func(t *testing.T, text string) {
		sheet, err := ReadSheet(strings.NewReader(text))
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := sheet.Write(&written); err != nil {
			t.Fatal(err)
		}
		again, err := ReadSheet(bytes.NewReader(written.Bytes()))
		if diff := cmp.Diff(sheet, again, cmpopts.EquateApproxTime(time.Second)); err != nil || diff != "" {
			t.Errorf("%v, from\n%s\n(-read +read again):\n%s", err, &written, diff)
		}
	})
}

// No name gives a negative size, or a price that is zero or infinite.
func FuzzInstanceType(f *testing.F) {
	for _, name := range []string{"m7g.2xlarge", "c99gd.metal-48xl", "Standard_D8-4ps_v5", "n2-custom-4-16384", "t2a-standard-999999999999999999"} {
		f.Add(name, false)
	}
	f.Fuzz(func(t *testing.T, name string, spot bool) {
		for _, provider := range []string{"aws", "azure", "gcp"} {
			offer := Offer{Provider: provider, InstanceType: name, Spot: spot}
			shape := Builtin().Shape(offer)
			price := Builtin().Price(offer, shape, DefaultOptions())
			if shape.CPU < 0 || shape.MemoryMiB < 0 || shape.GPUs < 0 || !(price.Hourly > 0) || math.IsInf(price.Hourly, 0) {
				t.Errorf("on %s: %+v at %v", provider, shape, price.Hourly)
			}
		}
	})
}
