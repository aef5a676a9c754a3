// Package pricing knows instance shapes and hourly prices, each with its origin.
package pricing

import (
	"time"

	"github.com/archscaler/archscaler/arch"
)

// Offer names something that a cloud sells. Fields that a provider spec does
// not state are empty.
type Offer struct {
	Provider     string // "aws", "azure", "gcp" or "vsphere"
	InstanceType string
	Region       string
	Zone         string
	Spot         bool
	OS           OS
}

// OS is an operating system, whose licence is part of a price.
type OS string

// Operating systems. RHCOS is billed as plain Linux.
const (
	Linux   OS = ""
	Windows OS = "windows"
)

// Shape is the nominal size of an instance.
type Shape struct {
	Arch      arch.Set
	CPU       int64 // vCPUs
	MemoryMiB int64
	GPUs      int64
}

// Origin says where a price came from.
type Origin string

// Origins, most trusted first.
const (
	FromAnnotation Origin = "annotation"
	FromConfig     Origin = "config"
	FromAWS        Origin = "aws"
	FromFile       Origin = "price file"
	FromRateCard   Origin = "rate card"
	FromSize       Origin = "size"
)

// Price is what one machine costs. It is never zero for want of knowledge.
type Price struct {
	Hourly float64 // USD
	Origin Origin
	// Approximate marks a list price of another region or operating system.
	Approximate bool
	// Estimate marks a guess: a price from size, or an assumed spot discount.
	Estimate bool
	// Discount is the negotiated share that has been taken off a list price.
	Discount float64
	// Fetched is when the cloud last stated the price, or zero.
	Fetched time.Time
}

// MaxHourly is the highest price that a user may state, so that no bill overflows.
const MaxHourly = 1_000_000
