// Package arch represents CPU architectures as sets, and decides which of them
// a pod runs on.
package arch

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Set is a set of CPU architectures. The zero value stands for "not known"
// wherever a Set describes a pod or a machine.
type Set uint8

// The architectures that OpenShift runs on.
const (
	AMD64 Set = 1 << iota
	ARM64
	PPC64LE
	S390X

	// Any holds every architecture.
	Any = AMD64 | ARM64 | PPC64LE | S390X
)

var names = [...]string{"amd64", "arm64", "ppc64le", "s390x"}

// Of returns the architecture with this Kubernetes name, or the empty set.
func Of(name string) Set {
	for i, known := range names {
		if name == known {
			return 1 << i
		}
	}
	return 0
}

// Parse returns the set of the named architectures.
func Parse(list ...string) (Set, error) {
	var s Set
	for _, name := range list {
		one := Of(strings.TrimSpace(name))
		if one == 0 {
			return 0, fmt.Errorf("unknown architecture %q: use one of %s", name, Any)
		}
		s |= one
	}
	return s, nil
}

// Overlaps reports whether s and t share an architecture.
func (s Set) Overlaps(t Set) bool { return s&t != 0 }

// Names lists the members by their Kubernetes names, in alphabetical order.
func (s Set) Names() []string {
	list := []string{}
	for i, name := range names {
		if s.Overlaps(1 << i) {
			list = append(list, name)
		}
	}
	return list
}

// String joins the members' names with commas.
func (s Set) String() string { return strings.Join(s.Names(), ",") }

// MarshalJSON writes s as a list of names.
func (s Set) MarshalJSON() ([]byte, error) { return json.Marshal(s.Names()) }

// UnmarshalJSON reads a list of names.
func (s *Set) UnmarshalJSON(data []byte) error {
	var list []string
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	parsed, err := Parse(list...)
	*s = parsed
	return err
}
