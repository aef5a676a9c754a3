package config

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Consolidation tunes the replacement of nodes by cheaper ones.
type Consolidation struct {
	Enabled    bool            `json:"enabled"`
	MinNodeAge metav1.Duration `json:"minNodeAge"`
	// MinSavings is a share of the cost of the nodes that go.
	MinSavings        float64            `json:"minSavings"`
	MaxDisruptedNodes intstr.IntOrString `json:"maxDisruptedNodes"`
	AllowSpot         bool               `json:"allowSpot"`
	Windows           []Window           `json:"windows,omitempty"`
}

// Window opens at each time of its cron schedule, for Duration.
type Window struct {
	Schedule string          `json:"schedule"`
	Duration metav1.Duration `json:"duration"`
}

// Open reports whether now is in one of the windows, or there are none.
func (c Consolidation) Open(now time.Time) bool {
	for _, w := range c.Windows {
		schedule, err := w.parse()
		if err != nil {
			continue
		}
		if start := schedule.Next(now.Add(-w.Duration.Duration)); !start.IsZero() && !start.After(now) {
			return true
		}
	}
	return len(c.Windows) == 0
}

// MaxDisrupted returns how many of this many nodes may be out of service at
// once. A percentage is rounded down, but never to less than one node.
func (c Consolidation) MaxDisrupted(nodes int) int {
	n, err := intstr.GetScaledValueFromIntOrPercent(&c.MaxDisruptedNodes, nodes, false)
	if err != nil {
		return 1
	}
	return max(n, 1)
}

func (w Window) parse() (cron.Schedule, error) {
	spec := strings.Join(strings.Fields(w.Schedule), " ")
	if !strings.HasPrefix(spec, "CRON_TZ=") && !strings.HasPrefix(spec, "TZ=") {
		spec = "CRON_TZ=UTC " + spec
	}
	if !strings.Contains(spec, " ") { // the parser would panic
		return nil, errors.New("a schedule must follow the time zone")
	}
	schedule, err := cron.ParseStandard(spec)
	if err != nil {
		return nil, err
	}
	if _, ok := schedule.(cron.ConstantDelaySchedule); ok {
		return nil, errors.New("@every names no time of day")
	}
	// Any five years, which is as far as Next looks, hold every possible date.
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("no such date ever comes")
	}
	return schedule, nil
}
