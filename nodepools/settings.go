package nodepools

import (
	"cmp"
	"regexp"
	"strconv"
	"time"

	"github.com/archscaler/archscaler/pricing"
)

// Settings are all of the config that bears on pools.
type Settings struct {
	// Defaults are the options of a pool that no rule or annotation touches.
	Defaults Options
	// Rules apply in order, so a later one wins.
	Rules    []Rule
	Reserved Reserved
	Pricing  pricing.Options
	// StartupTaints are the keys, beside the well-known ones, of taints that a
	// node sheds while it starts.
	StartupTaints []string
	Priorities    Priorities
	// AllPools treats pools that have no bounds as managed too.
	AllPools bool
}

// DefaultSettings are those of an empty config.
func DefaultSettings() Settings {
	return Settings{Defaults: DefaultOptions(), Pricing: pricing.DefaultOptions()}
}

// DefaultOptions are the built-in options of a pool.
func DefaultOptions() Options {
	return Options{
		Weight:                  1,
		MaxNodeProvisionTime:    15 * time.Minute,
		ScaleDown:               true,
		Consolidate:             true,
		UnneededTime:            10 * time.Minute,
		UnreadyTime:             20 * time.Minute,
		UtilizationThreshold:    0.5,
		GPUUtilizationThreshold: 0.5,
	}
}

// Rule overrides the options of the pools that match all its conditions.
type Rule struct {
	// Name is matched against the pool's name, unless nil.
	Name *regexp.Regexp
	// Labels must each be on the pool's nodes or on its own object.
	Labels    map[string]string
	Overrides Overrides
}

// Overrides replace the options whose fields are not nil.
type Overrides struct {
	HourlyPrice          *float64
	Weight               *float64
	Priority             *int
	Paused               *bool
	MaxNodeProvisionTime *time.Duration

	ScaleDown               *bool
	Consolidate             *bool
	UnneededTime            *time.Duration
	UnreadyTime             *time.Duration
	UtilizationThreshold    *float64
	GPUUtilizationThreshold *float64
}

func (r Rule) matches(p *Pool) bool {
	for key, want := range r.Labels {
		if !hasLabel(p.Template.Labels, key, want) && !hasLabel(p.Labels, key, want) {
			return false
		}
	}
	return r.Name == nil || r.Name.MatchString(cmp.Or(p.Object.Name, p.Name))
}

func hasLabel(labels map[string]string, key, want string) bool {
	value, ok := labels[key]
	return ok && value == want
}

// resolveOptions lays the sources of options over each other, weakest first.
// The pool's template and catalog price must be set.
func (p *Pool) resolveOptions(s Settings) {
	p.setDefaults(s.Defaults)
	if servesCluster(p.Template.Labels) {
		p.Options.Consolidate, p.Sources.Consolidate = false, FromNodeRole
	}
	if len(s.Priorities.tiers) > 0 {
		p.Options.Priority, p.Sources.Priority = s.Priorities.of(p.ID), FromPriorityExpander
	}
	for i, rule := range s.Rules {
		if rule.matches(p) {
			p.override(rule.Overrides, Source("pools["+strconv.Itoa(i)+"]"), pricing.FromConfig)
		}
	}
	p.override(p.Overrides, FromAnnotation, pricing.FromAnnotation)
	if p.Options.Consolidate && !p.Options.ScaleDown {
		p.Options.Consolidate, p.Sources.Consolidate = false, p.Sources.ScaleDown
	}
}

// servesCluster reports whether nodes with these labels run routers, monitoring
// or storage, which are costly to move.
func servesCluster(labels map[string]string) bool {
	_, infra := labels["node-role.kubernetes.io/infra"]
	_, storage := labels["cluster.ocs.openshift.io/openshift-storage"]
	return infra || storage
}

func (p *Pool) setDefaults(o Options) {
	builtin, from := DefaultOptions(), &p.Sources
	p.Options = o
	from.Weight = defaultOrConfig(o.Weight, builtin.Weight)
	from.Priority = defaultOrConfig(o.Priority, builtin.Priority)
	from.Paused = defaultOrConfig(o.Paused, builtin.Paused)
	from.MaxNodeProvisionTime = defaultOrConfig(o.MaxNodeProvisionTime, builtin.MaxNodeProvisionTime)
	from.ScaleDown = defaultOrConfig(o.ScaleDown, builtin.ScaleDown)
	from.Consolidate = defaultOrConfig(o.Consolidate, builtin.Consolidate)
	from.UnneededTime = defaultOrConfig(o.UnneededTime, builtin.UnneededTime)
	from.UnreadyTime = defaultOrConfig(o.UnreadyTime, builtin.UnreadyTime)
	from.UtilizationThreshold = defaultOrConfig(o.UtilizationThreshold, builtin.UtilizationThreshold)
	from.GPUUtilizationThreshold = defaultOrConfig(o.GPUUtilizationThreshold, builtin.GPUUtilizationThreshold)
}

func defaultOrConfig[T comparable](value, builtin T) Source {
	if value == builtin {
		return FromDefault
	}
	return FromConfig
}

func (p *Pool) override(with Overrides, source Source, origin pricing.Origin) {
	if with.HourlyPrice != nil {
		p.Price, p.Sources.Price = pricing.Price{Hourly: *with.HourlyPrice, Origin: origin}, source
	}
	o, from := &p.Options, &p.Sources
	replace(&o.Weight, with.Weight, &from.Weight, source)
	replace(&o.Priority, with.Priority, &from.Priority, source)
	replace(&o.Paused, with.Paused, &from.Paused, source)
	replace(&o.MaxNodeProvisionTime, with.MaxNodeProvisionTime, &from.MaxNodeProvisionTime, source)
	replace(&o.ScaleDown, with.ScaleDown, &from.ScaleDown, source)
	replace(&o.Consolidate, with.Consolidate, &from.Consolidate, source)
	replace(&o.UnneededTime, with.UnneededTime, &from.UnneededTime, source)
	replace(&o.UnreadyTime, with.UnreadyTime, &from.UnreadyTime, source)
	replace(&o.UtilizationThreshold, with.UtilizationThreshold, &from.UtilizationThreshold, source)
	replace(&o.GPUUtilizationThreshold, with.GPUUtilizationThreshold, &from.GPUUtilizationThreshold, source)
}

func replace[T any](value, with *T, from *Source, source Source) {
	if with != nil {
		*value, *from = *with, source
	}
}
