package config

import (
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/nodepools"
)

// PoolRule overrides, for the pools that match, the options that it sets.
type PoolRule struct {
	Match                PoolMatch         `json:"match,omitzero"`
	HourlyPrice          *float64          `json:"hourlyPrice,omitempty"`
	Weight               *float64          `json:"weight,omitempty"`
	Priority             *int              `json:"priority,omitempty"`
	MaxNodeProvisionTime *metav1.Duration  `json:"maxNodeProvisionTime,omitempty"`
	ScaleDown            PoolScaleDown     `json:"scaleDown,omitzero"`
	Consolidation        PoolConsolidation `json:"consolidation,omitzero"`
}

// PoolMatch selects the pools that meet all its conditions.
type PoolMatch struct {
	// Name is a regular expression for the pool's whole name.
	Name string `json:"name,omitempty"`
	// Labels must each be on the pool's nodes or on its own object.
	Labels map[string]string `json:"labels,omitempty"`
}

// PoolScaleDown has the keys of ScaleDown that can differ between pools.
type PoolScaleDown struct {
	Enabled                 *bool            `json:"enabled,omitempty"`
	UnneededTime            *metav1.Duration `json:"unneededTime,omitempty"`
	UnreadyTime             *metav1.Duration `json:"unreadyTime,omitempty"`
	UtilizationThreshold    *float64         `json:"utilizationThreshold,omitempty"`
	GPUUtilizationThreshold *float64         `json:"gpuUtilizationThreshold,omitempty"`
}

// PoolConsolidation has the keys of Consolidation that can differ between pools.
type PoolConsolidation struct {
	Enabled *bool `json:"enabled,omitempty"`
}

// PoolSettings returns all that bears on pools. It compiles the rules, so call
// it once for each version of the config.
func (c Config) PoolSettings() nodepools.Settings {
	s := nodepools.DefaultSettings()
	s.Reserved, s.Pricing, s.StartupTaints = c.Nodes.Reserved, c.Pricing, c.StartupTaints

	o := &s.Defaults
	o.MaxNodeProvisionTime = c.MaxNodeProvisionTime.Duration
	o.ScaleDown, o.Consolidate = c.ScaleDown.Enabled, c.Consolidation.Enabled
	o.UnneededTime, o.UnreadyTime = c.ScaleDown.UnneededTime.Duration, c.ScaleDown.UnreadyTime.Duration
	o.UtilizationThreshold = c.ScaleDown.UtilizationThreshold
	o.GPUUtilizationThreshold = c.ScaleDown.GPUUtilizationThreshold

	for _, rule := range c.Pools {
		// Validate refuses a name that does not compile.
		if name, err := rule.Match.compile(); err == nil {
			s.Rules = append(s.Rules, nodepools.Rule{Name: name, Labels: rule.Match.Labels, Overrides: rule.overrides()})
		}
	}
	return s
}

func (m PoolMatch) compile() (*regexp.Regexp, error) {
	if m.Name == "" {
		return nil, nil
	}
	// Alone first, so that an error quotes only what the user wrote.
	if _, err := regexp.Compile(m.Name); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + m.Name + ")$")
}

func (r PoolRule) overrides() nodepools.Overrides {
	return nodepools.Overrides{
		HourlyPrice:             r.HourlyPrice,
		Weight:                  r.Weight,
		Priority:                r.Priority,
		MaxNodeProvisionTime:    optional(r.MaxNodeProvisionTime),
		ScaleDown:               r.ScaleDown.Enabled,
		Consolidate:             r.Consolidation.Enabled,
		UnneededTime:            optional(r.ScaleDown.UnneededTime),
		UnreadyTime:             optional(r.ScaleDown.UnreadyTime),
		UtilizationThreshold:    r.ScaleDown.UtilizationThreshold,
		GPUUtilizationThreshold: r.ScaleDown.GPUUtilizationThreshold,
	}
}

func optional(d *metav1.Duration) *time.Duration {
	if d == nil {
		return nil
	}
	return &d.Duration
}
