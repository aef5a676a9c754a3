package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
)

// field is a place in a JSON value.
type field struct {
	path  string
	key   string
	value any
	// alone returns the whole document with only this field, set to the given value.
	alone func(any) any
}

func rootField(data []byte) field {
	root := field{alone: func(v any) any { return v }}
	_ = utiljson.Unmarshal(data, &root.value) // with no value, there is no field to name
	return root
}

func (f field) children() iter.Seq[field] {
	return func(yield func(field) bool) {
		switch value := f.value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				alone := func(v any) any { return f.alone(map[string]any{key: v}) }
				if !yield(field{strings.TrimPrefix(f.path+"."+key, "."), key, value[key], alone}) {
					return
				}
			}
		case []any:
			for i, item := range value {
				alone := func(v any) any { return f.alone([]any{v}) }
				if !yield(field{f.path + "[" + strconv.Itoa(i) + "]", "", item, alone}) {
					return
				}
			}
		}
	}
}

// placeholders returns the fields, at or below f, whose key or value has one.
func (f field) placeholders() []field {
	if text, _ := f.value.(string); manifest.Placeholder.MatchString(f.key + "\n" + text) {
		return []field{f}
	}
	var found []field
	for child := range f.children() {
		found = append(found, child.placeholders()...)
	}
	return found
}

func (f field) placeholderError() error {
	text, _ := f.value.(string)
	return fmt.Errorf("%s holds the unrendered placeholder %q", manifest.Printable(f.path), manifest.Placeholder.FindString(text+"\n"+f.key))
}

// checkPlaceholders looks only at the fields that planning uses: a script or a
// dashboard elsewhere in the object has every right to such text. An image does
// not change a pod's size, so one that is not rendered is only a warning.
func checkPlaceholders(trimmed kinds.Object, original []byte) (warnings []string, _ error) {
	if !bytes.Contains(original, []byte("${")) && !bytes.Contains(original, []byte("{{")) {
		return nil, nil
	}
	data, err := json.Marshal(trimmed)
	if err != nil {
		return nil, err
	}
	for _, f := range rootField(data).placeholders() {
		if f.key != "image" {
			return nil, f.placeholderError()
		}
		warnings = append(warnings, f.placeholderError().Error())
	}
	return warnings, nil
}

// blameField finds the field that keeps an object from being decoded, by trying
// each alone. The decoder does not name one whose type decodes itself, as a
// quantity does.
func blameField(kind *kinds.Kind, data []byte, cause error) error {
	try := func(f field, value any) error {
		part, _ := json.Marshal(f.alone(value)) // it came from JSON
		_, _, err := unmarshal(kind, part)
		return err
	}
	culprit := rootField(data)
	for deeper := true; deeper; {
		deeper = false
		for child := range culprit.children() {
			if err := try(child, child.value); err != nil {
				culprit, cause = child, err
				deeper = try(child, emptied(child.value)) == nil
				break
			}
		}
	}
	if found := culprit.placeholders(); len(found) > 0 {
		return found[0].placeholderError()
	}
	value, _ := json.Marshal(culprit.value)
	return fmt.Errorf("%s cannot be %.60s: %s", manifest.Printable(culprit.path), manifest.Printable(string(value)), manifest.Printable(cause.Error()))
}

// emptied returns a map or a list without its contents, and any other value as it is.
func emptied(value any) any {
	switch value.(type) {
	case map[string]any:
		return map[string]any{}
	case []any:
		return []any{}
	}
	return value
}

// diagnoseTemplate explains a document that its placeholders keep from being
// YAML. It returns no error if they are not the cause.
func diagnoseTemplate(doc manifest.Document) (header, error) {
	var originals []string // in pairs, for a strings.Replacer
	masked := doc
	masked.Text = manifest.Placeholder.ReplaceAllFunc(doc.Text, func(text []byte) []byte {
		mask := fmt.Sprintf("__placeholder%d__", len(originals))
		quoted, _ := json.Marshal(string(text))
		originals = append(originals, mask, string(quoted[1:len(quoted)-1]))
		return []byte(mask)
	})
	if data, err := masked.JSON(); err == nil {
		data = []byte(strings.NewReplacer(originals...).Replace(string(data)))
		if h, found := readHeader(data), rootField(data).placeholders(); h.Kind != "" && len(found) > 0 {
			return h, fmt.Errorf("%s: %s: %w", doc.Where(), h, found[0].placeholderError())
		}
	}
	// Directives such as {{ if }} leave no structure to find a field in.
	for line := range bytes.Lines(doc.Text) {
		text := bytes.TrimSpace(line)
		if at := bytes.Index(text, []byte("{{")); at == 0 || at > 1 && string(text[at-2:at]) == ": " {
			return header{}, fmt.Errorf("%s: %.80q has an unrendered placeholder; render the template first", doc.Where(), text)
		}
		doc.Line++
	}
	return header{}, nil
}
