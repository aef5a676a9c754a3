package awsstandin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// Product is a row of the price list.
type Product struct {
	Region, Type, Price string
	// Currency is USD unless set.
	Currency string
	// Attributes are laid over those of a shared, on-demand Linux instance.
	Attributes map[string]string
}

type productQuery struct {
	ServiceCode, NextToken string
	MaxResults             int
	Filters                []struct{ Type, Field, Value string }
}

func (p Product) attributes() map[string]string {
	attributes := map[string]string{
		"regionCode": p.Region, "operatingSystem": "Linux", "preInstalledSw": "NA", "tenancy": "Shared",
		"capacitystatus": "Used", "marketoption": "OnDemand", "productFamily": "Compute Instance",
	}
	if p.Type != "" {
		attributes["instanceType"] = p.Type
	}
	if strings.Contains(p.Type, ".metal") {
		attributes["productFamily"] = "Compute Instance (bare metal)"
	}
	maps.Copy(attributes, p.Attributes)
	return attributes
}

// entry is JSON that goes into a string. Its reserved terms are dearer than any
// on-demand price.
func (p Product) entry() string {
	attributes, _ := json.Marshal(p.attributes())
	return fmt.Sprintf(`{"product": {"attributes": %s}, "terms": {
		"OnDemand": {"K7Q.JRT": {"priceDimensions": {"K7Q.JRT.6YS": {"unit": "Hrs", "pricePerUnit": {%q: %q}}}}},
		"Reserved": {"K7Q.38N": {"priceDimensions": {
			"K7Q.38N.2TG": {"unit": "Quantity", "pricePerUnit": {%[2]q: "9000"}},
			"K7Q.38N.6YS": {"unit": "Hrs", "pricePerUnit": {%[2]q: "900.0000000000"}}}}}}}`,
		attributes, cmp.Or(p.Currency, "USD"), p.Price)
}

func (a Account) getProducts(w http.ResponseWriter, query productQuery) {
	if query.ServiceCode != "AmazonEC2" || query.MaxResults > 100 {
		refuse(w, GetProducts, "InvalidParameterException", http.StatusBadRequest)
		return
	}
	entries := []string{}
	for _, p := range a.Products {
		attributes, matches := p.attributes(), true
		for _, f := range query.Filters {
			matches = matches && f.Type == "TERM_MATCH" && attributes[f.Field] == f.Value
		}
		if matches {
			entries = append(entries, p.entry())
		}
	}
	reply := struct {
		FormatVersion string
		PriceList     []string
		NextToken     *string `json:",omitempty"`
	}{FormatVersion: "aws_v1"}
	reply.PriceList, reply.NextToken = page(a, entries, query.NextToken, cmp.Or(query.MaxResults, 100))
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	_ = json.NewEncoder(w).Encode(reply)
}
