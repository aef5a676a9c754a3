package stock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/archscaler/archscaler/operator/internal/overlay"
)

// fields lists the dotted paths of a spec. Each has the reason why it has no
// effect, or is mapped.
type fields map[string]string

const mapped = ""

// read returns the values of the spec's mapped fields, and reports all others.
func (t *translator) read(known fields) (overlay.Keys, error) {
	values := overlay.Keys{}
	return values, t.readSection(known, "", t.object.Object["spec"], values)
}

func (t *translator) readSection(known fields, prefix string, section any, values overlay.Keys) error {
	entries, ok := section.(map[string]any)
	if !ok && section != nil {
		return fmt.Errorf("%s: must be a map", strings.TrimSuffix("spec."+prefix, "."))
	}
	names := known.under(prefix)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		path, value := prefix+name, entries[name]
		reason, leaf := known[path]
		switch {
		case !slices.Contains(names, name):
			t.warn("%q is not a known field and has no effect%s", "spec."+path, suggest(name, names))
		case value == nil || value == "":
		case !leaf:
			if err := t.readSection(known, path+".", value, values); err != nil {
				return err
			}
		case reason == mapped:
			values[path] = value
		default:
			t.inform("spec.%s has no effect: %s", path, reason)
		}
	}
	return nil
}

// under returns the names of the fields and sections directly below prefix.
func (f fields) under(prefix string) (names []string) {
	for path := range f {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// suggest offers a name that differs from the typed one in one short stretch.
func suggest(typed string, names []string) string {
	for _, name := range names {
		a, b := strings.ToLower(typed), strings.ToLower(name)
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		if max(len(a), len(b)) <= min(2, len(name)/3) {
			return "; was " + name + " meant?"
		}
	}
	return ""
}
