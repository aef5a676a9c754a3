//go:build soak

package soak

import (
	"regexp"
	"slices"
	"strconv"
)

// gauges are the controller's own metrics that must stay flat, with the rise that is noise.
var gauges = [...]struct {
	series string
	unit   float64
	slack  float64
}{
	// The collector's goal follows the live heap, whenever it is read.
	{"go_memstats_next_gc_bytes", 1 << 20, 1},
	{"process_resident_memory_bytes", 1 << 20, 2},
	{"go_goroutines", 1, 5},
	{"process_open_fds", 1, 3},
}

// usage has a value for each of the gauges.
type usage [len(gauges)]float64

func (s *soak) measure() {
	metrics := s.controller.Get("/metrics")
	var u usage
	for i, gauge := range gauges {
		line := regexp.MustCompile(`(?m)^` + gauge.series + ` (.*)$`).FindStringSubmatch(metrics)
		if line == nil {
			s.t.Fatalf("the metrics lack %s", gauge.series)
		}
		value, err := strconv.ParseFloat(line[1], 64)
		s.Must(err)
		u[i] = value / gauge.unit
	}
	s.usage = append(s.usage, u)
}

// judgeUsage compares the medians of the last two thirds of the stretch without
// a kill. The first third warms the process up.
func (s *soak) judgeUsage() {
	const tolerance = 1.1
	third := len(s.usage) / 3
	if third == 0 {
		s.t.Fatalf("%s is too short to judge memory", *duration)
	}
	for i, gauge := range gauges {
		var medians [3]float64
		for part := range medians {
			medians[part] = median(s.usage[part*third:(part+1)*third], i)
		}
		s.t.Logf("%s in units of %.0f, by thirds: %.1f", gauge.series, gauge.unit, medians)
		if medians[2] > medians[1]*tolerance+gauge.slack {
			s.violated("%s rose from %.1f to %.1f", gauge.series, medians[1], medians[2])
		}
	}
}

func median(samples []usage, gauge int) float64 {
	values := make([]float64, len(samples))
	for i, u := range samples {
		values[i] = u[gauge]
	}
	slices.Sort(values)
	return values[len(values)/2]
}
