// Package annotations reads what a pool's annotations say, for the adapters of
// all APIs. Each API has its own prefix for the stock autoscaler's keys.
package annotations

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

const own = "archscaler.io/"

// reader collects a problem for each bad value, which then counts as absent.
type reader struct {
	values   map[string]string
	problems []string
}

func read[T any](r *reader, key string, parse func(string) (T, error)) *T {
	text, ok := r.values[key]
	if !ok {
		return nil
	}
	value, err := parse(strings.TrimSpace(text))
	if err != nil {
		r.problems = append(r.problems, fmt.Sprintf("annotation %s is %q, but %v", key, text, err))
		return nil
	}
	return &value
}

func readOrZero[T any](r *reader, key string, parse func(string) (T, error)) (value T) {
	if v := read(r, key, parse); v != nil {
		value = *v
	}
	return value
}

// Bounds returns the pool's bounds. Each of ours overrides its stock twin.
func Bounds(values map[string]string, stockPrefix string) (b nodepools.Bounds, err error) {
	const stockKey = "cluster-api-autoscaler-node-group-"
	r := &reader{values: values}
	bound := func(name string) int {
		for _, key := range []string{own + name, stockPrefix + stockKey + name} {
			if _, ok := values[key]; ok {
				return int(readOrZero(r, key, natural))
			}
		}
		return 0
	}
	b.Min, b.Max = bound("min-size"), bound("max-size")
	stockMax, _ := natural(values[stockPrefix+stockKey+"max-size"])
	b.Stock = stockMax > 0
	_, ownMax := values[own+"max-size"]
	switch {
	case len(r.problems) > 0:
		return b, errors.New(strings.Join(r.problems, "; "))
	case ownMax && b.Max == 0:
		b.Min = 0 // opted out, whatever the stock bounds say
	case b.Min > b.Max:
		return b, fmt.Errorf("min-size %d is above max-size %d", b.Min, b.Max)
	}
	return b, nil
}

// Apply sets a pool's hints and overrides, adds to its node labels and taints,
// and notes bad values among its problems. The pool must own its labels and taints.
func Apply(d *nodepools.Declared, values map[string]string, stockPrefix string) {
	r := &reader{values: values}
	d.Overrides = r.overrides(stockPrefix + "autoscaling-options-")
	r.capacity(d, stockPrefix)
	d.Problems = append(d.Problems, r.problems...)
}

func (r *reader) overrides(stock string) nodepools.Overrides {
	return nodepools.Overrides{
		HourlyPrice:             read(r, own+"hourly-price", price),
		Weight:                  read(r, own+"weight", positive),
		Priority:                read(r, own+"priority", integer),
		Paused:                  r.flag(own+"paused", true),
		ScaleDown:               r.flag(own+"scale-down", false),
		Consolidate:             r.flag(own+"consolidation", false),
		MaxNodeProvisionTime:    read(r, stock+"maxnodeprovisiontime", timeout),
		UnneededTime:            read(r, stock+"scaledownunneededtime", duration),
		UnreadyTime:             read(r, stock+"scaledownunreadytime", duration),
		UtilizationThreshold:    read(r, stock+"scaledownutilizationthreshold", share),
		GPUUtilizationThreshold: read(r, stock+"scaledowngpuutilizationthreshold", share),
	}
}

// flag takes a bad value as the cautious one: whoever wrote paused: "yes" does
// not want the pool resized.
func (r *reader) flag(key string, cautious bool) *bool {
	if _, ok := r.values[key]; !ok {
		return nil
	}
	value := read(r, key, func(text string) (bool, error) {
		on, err := strconv.ParseBool(text)
		return on, must(err == nil, fmt.Sprintf("true or false; it counts as %t", cautious))
	})
	if value == nil {
		return &cautious
	}
	return value
}

func must(ok bool, be string) error {
	if ok {
		return nil
	}
	return errors.New("must be " + be)
}

func integer(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	return int(n), must(err == nil, "a whole number")
}

func natural(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 0 {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return n, nil
}

func positive(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	return n, must(err == nil && n > 0 && !math.IsInf(n, 0), "a number above 0, such as 0.25")
}

func price(text string) (float64, error) {
	n, err := positive(text)
	return n, cmp.Or(err, must(n <= pricing.MaxHourly, fmt.Sprint("at most ", pricing.MaxHourly)))
}

func share(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	return n, must(err == nil && n >= 0 && n <= 1, "a number from 0 to 1")
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	return d, must(err == nil && d >= 0, "a duration, such as 10m")
}

func timeout(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	return d, must(err == nil && d > 0, "a duration above 0, such as 15m")
}
