package nodepools

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// The stock priority expander's ConfigMap, and the key that holds its rules.
const (
	PrioritiesConfigMap = "cluster-autoscaler-priority-expander"
	PrioritiesKey       = "priorities"
)

// Priorities are the rules of the stock priority expander. The zero value has none.
type Priorities struct {
	tiers []tier // highest first
}

type tier struct {
	priority int
	pattern  *regexp.Regexp
}

// ParsePriorities reads a YAML map from priority to a list of regular
// expressions, each of which may match any part of a pool's ID.
func ParsePriorities(text string) (Priorities, error) {
	var patterns map[string][]string
	if err := yaml.Unmarshal([]byte(text), &patterns); err != nil {
		return Priorities{}, fmt.Errorf("priorities must map integers to lists of regular expressions: %w", err)
	}
	var p Priorities
	for _, key := range slices.Sorted(maps.Keys(patterns)) {
		priority, err := strconv.ParseInt(key, 10, 32)
		if err != nil {
			return Priorities{}, fmt.Errorf("priority %q must be a whole number", key)
		}
		for _, expr := range patterns[key] {
			pattern, err := regexp.Compile(expr)
			if err != nil {
				return Priorities{}, fmt.Errorf("priority %d: %w", priority, err)
			}
			p.tiers = append(p.tiers, tier{int(priority), pattern})
		}
	}
	slices.SortStableFunc(p.tiers, func(a, b tier) int { return cmp.Compare(b.priority, a.priority) })
	return p, nil
}

// of returns the highest priority that matches, or one below them all.
func (p Priorities) of(id ID) int {
	unmatched := 0
	for _, t := range p.tiers {
		if t.pattern.MatchString(string(id)) {
			return t.priority
		}
		unmatched = min(unmatched, t.priority-1)
	}
	return unmatched
}
