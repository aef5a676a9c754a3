// Command ratecard rewrites the built-in rate card with the present prices of
// the region and the instance families that it names.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/archscaler/archscaler/pricing"
	"github.com/archscaler/archscaler/pricing/aws"
)

const header = `# AWS list prices in USD per hour: Linux, on demand. Written by "make rate-card"
# from the AWS Price List and EC2 APIs.
date %s
region %s

# type NAME ARCH vCPUs GiB GPUs USD
`

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: ratecard FILE [NEW-FAMILY]...")
	}
	if err := rewrite(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		log.Fatalf("%s is unchanged: %v", os.Args[1], err)
	}
}

func rewrite(ctx context.Context, path string, newFamilies []string) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	region, families := scope(string(old))
	if region == "" {
		return errors.New("it names no region")
	}
	everything := pricing.Offer{Provider: "aws", InstanceType: aws.Every, Region: region}
	sheet, err := aws.Fetch(ctx, []pricing.Offer{everything}, pricing.AWSOptions{})
	if err != nil {
		return err
	}
	lines, err := typeLines(sheet, everything, append(families, newFamilies...))
	if err != nil {
		return err
	}
	text := fmt.Appendf(nil, header+"%s", time.Now().UTC().Format(time.DateOnly), region, strings.Join(lines, ""))
	return os.WriteFile(path, text, 0o644)
}

func scope(card string) (region string, families []string) {
	for line := range strings.Lines(card) {
		switch f := strings.Fields(line); {
		case len(f) < 2:
		case f[0] == "region":
			region = f[1]
		case f[0] == "family" || f[0] == "type":
			families = append(families, familyOf(f[1]))
		}
	}
	return region, families
}

func familyOf(instanceType string) string {
	family, _, _ := strings.Cut(instanceType, ".")
	return family
}

// typeLines fails if a whole family has no price, as after a partial reply.
func typeLines(sheet pricing.Sheet, offer pricing.Offer, families []string) (lines []string, _ error) {
	missing := slices.Compact(slices.Sorted(slices.Values(families)))
	for _, name := range slices.Sorted(maps.Keys(sheet.Shapes)) {
		offer.InstanceType = name
		price, priced := sheet.Prices[offer]
		if s := sheet.Shapes[name]; priced && slices.Contains(families, familyOf(name)) {
			lines = append(lines, fmt.Sprintf("type %s %s %d %g %d %g\n", name, s.Arch, s.CPU, float64(s.MemoryMiB)/1024, s.GPUs, price.Hourly))
			missing = slices.DeleteFunc(missing, func(family string) bool { return family == familyOf(name) })
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("AWS has no price for the families %q: take out those that are retired", missing)
	}
	return lines, nil
}
