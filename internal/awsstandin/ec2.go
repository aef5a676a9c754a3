package awsstandin

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"time"
)

// SpotPrice is one change of a spot price.
type SpotPrice struct {
	Type  string    `xml:"instanceType"`
	Zone  string    `xml:"availabilityZone"`
	Price string    `xml:"spotPrice"`
	Time  time.Time `xml:"timestamp"`
	// Product is Linux/UNIX unless set.
	Product string `xml:"productDescription"`
}

// InstanceType describes a type.
type InstanceType struct {
	Name          string   `xml:"instanceType"`
	VCPUs         int      `xml:"vCpuInfo>defaultVCpus"`
	MemoryMiB     int      `xml:"memoryInfo>sizeInMiB"`
	Architectures []string `xml:"processorInfo>supportedArchitectures>item"`
	GPUs          []GPU    `xml:"gpuInfo>gpus>item"`
}

// GPU is some devices of one make.
type GPU struct {
	Manufacturer string `xml:"manufacturer"`
	Count        int    `xml:"count"`
}

// list reads the parameters prefix.1, prefix.2 and so on.
func list(form url.Values, prefix string) (values []string) {
	for i := 1; form.Has(fmt.Sprint(prefix, ".", i)); i++ {
		values = append(values, form.Get(fmt.Sprint(prefix, ".", i)))
	}
	return values
}

// selection returns the test that a request puts on type names, or the code
// with which it is refused.
func (a Account) selection(form url.Values) (selects func(string) bool, refusal string) {
	patterns := list(form, "InstanceType")
	for _, name := range patterns {
		if !slices.ContainsFunc(a.Types, func(t InstanceType) bool { return t.Name == name }) {
			return nil, "InvalidInstanceType"
		}
	}
	if len(patterns) > 100 {
		return nil, "InvalidParameterValue"
	}
	if form.Get("Filter.1.Name") == "instance-type" {
		patterns = list(form, "Filter.1.Value")
	}
	if len(patterns) > 200 {
		return nil, "FilterLimitExceeded"
	}
	return func(name string) bool {
		return patterns == nil || slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	}, ""
}

func (a Account) instanceTypes(w http.ResponseWriter, form url.Values) {
	selects, refusal := a.selection(form)
	most, _ := strconv.Atoi(cmp.Or(form.Get("MaxResults"), "100"))
	if most < 5 || most > 100 || form.Has("MaxResults") && form.Has("InstanceType.1") {
		refusal = "InvalidParameterCombination"
	}
	if refusal != "" {
		refuse(w, InstanceTypes, refusal, http.StatusBadRequest)
		return
	}
	var reply struct {
		XMLName xml.Name       `xml:"DescribeInstanceTypesResponse"`
		Items   []InstanceType `xml:"instanceTypeSet>item"`
		Next    *string        `xml:"nextToken"`
	}
	items := slices.DeleteFunc(slices.Clone(a.Types), func(t InstanceType) bool { return !selects(t.Name) })
	reply.Items, reply.Next = page(a, items, form.Get("NextToken"), most)
	_ = xml.NewEncoder(w).Encode(reply)
}

// spotHistory gives the changes since the start and the last one before it, in
// the account's order.
func (a Account) spotHistory(w http.ResponseWriter, form url.Values) {
	selects, refusal := a.selection(form)
	start, err := time.Parse(time.RFC3339, form.Get("StartTime"))
	if err != nil || time.Since(start) > 90*24*time.Hour {
		refusal = "InvalidParameterValue"
	}
	if refusal != "" {
		refuse(w, SpotHistory, refusal, http.StatusBadRequest)
		return
	}
	var items []SpotPrice
	products := list(form, "ProductDescription")
	for _, p := range a.Spot {
		superseded := slices.ContainsFunc(a.Spot, func(q SpotPrice) bool {
			return q.Type == p.Type && q.Zone == p.Zone && q.Product == p.Product && q.Time.After(p.Time) && !q.Time.After(start)
		})
		p.Product, p.Time = cmp.Or(p.Product, "Linux/UNIX"), p.Time.UTC()
		if !superseded && selects(p.Type) && (products == nil || slices.Contains(products, p.Product)) {
			items = append(items, p)
		}
	}
	var reply struct {
		XMLName xml.Name    `xml:"DescribeSpotPriceHistoryResponse"`
		Items   []SpotPrice `xml:"spotPriceHistorySet>item"`
		Next    *string     `xml:"nextToken"`
	}
	reply.Items, reply.Next = page(a, items, form.Get("NextToken"), 1000)
	_ = xml.NewEncoder(w).Encode(reply)
}
