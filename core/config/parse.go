package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/nodepools"
)

// maxSize is the most that a ConfigMap holds.
const maxSize = 1 << 20

// Parse reads YAML or JSON, in UTF-8 or UTF-16, over the defaults. An unknown
// key, a repeated key or a bad value is an error that starts with the key's path.
func Parse(data []byte) (Config, error) {
	if len(data) > maxSize {
		return Config{}, errors.New("the config is larger than 1 MiB")
	}
	tree, err := document(data)
	if err != nil {
		return Config{}, err
	}
	c := Default()
	if err := decode(tree, reflect.ValueOf(&c).Elem(), ""); err != nil {
		return Config{}, err
	}
	if err := c.Validate(); err != nil {
		return Config{}, err
	}
	return c, nil
}

// document returns the one YAML document that is not empty, or nil.
func document(data []byte) (tree any, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return tree, nil
		} else if err != nil {
			return nil, err
		}
		if err := checkRepeats(&node, ""); err != nil {
			return nil, err
		}
		var next any
		if err := node.Decode(&next); err != nil {
			return nil, err
		}
		if next != nil && tree != nil {
			return nil, fmt.Errorf("line %d: the config must be one YAML document", node.Line)
		}
		if next != nil {
			tree = next
		}
	}
}

func checkRepeats(node *yaml.Node, path string) error {
	lines := map[string]int{}
	for i, child := range node.Content {
		at := path
		switch {
		case node.Kind == yaml.SequenceNode:
			at = item(path, i)
		case node.Kind == yaml.MappingNode && i%2 == 1:
			key := node.Content[i-1]
			at = field(path, key.Value)
			if first, ok := lines[key.Value]; ok {
				return fmt.Errorf("%s: set twice, on lines %d and %d", at, first, key.Line)
			}
			lines[key.Value] = key.Line
		}
		if err := checkRepeats(child, at); err != nil {
			return err
		}
	}
	return nil
}

// decode stores a YAML value as encoding/json would, but matches keys exactly
// and knows the path of every error. Null leaves the default in place.
func decode(value any, into reflect.Value, path string) error {
	if value == nil {
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case *metav1.Duration:
		d, err := time.ParseDuration(fmt.Sprint(value))
		if err != nil || d < 0 {
			return fmt.Errorf("%s: must be a duration, 0 or more, such as 90s or 1h30m", path)
		}
		target.Duration = d
		return nil
	case *nodepools.Reserved:
		if _, ok := value.(map[string]any); ok {
			if err := decodeKeys(value, into, path); err != nil {
				return err
			}
		}
		return decodeLeaf(value, into, path)
	case json.Unmarshaler:
		return decodeLeaf(value, into, path)
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decode(value, into.Elem(), path)
	case reflect.Slice:
		return decodeList(value, into, path)
	case reflect.Struct, reflect.Map:
		return decodeKeys(value, into, path)
	default:
		return decodeLeaf(value, into, path)
	}
}

func decodeLeaf(value any, into reflect.Value, path string) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%s: must be %s", path, expected(into.Type()))
	}
	err = json.Unmarshal(data, into.Addr().Interface())
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: must be %s, not %.60s", path, expected(mismatch.Type), data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string (put it in quotes)"
	case reflect.Slice:
		return "a list"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "a whole number"
	default:
		return "a number"
	}
}

func decodeList(value any, into reflect.Value, path string) error {
	list, ok := value.([]any)
	if !ok {
		return fmt.Errorf("%s: must be a list", path)
	}
	for i, element := range list {
		if element == nil {
			return fmt.Errorf("%s: is empty", item(path, i))
		}
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		if err := decode(element, into.Index(i), item(path, i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeKeys(value any, into reflect.Value, path string) error {
	entries, ok := value.(map[string]any)
	if !ok && path == "" {
		return errors.New("the config must be a map of keys to values")
	}
	if !ok {
		return fmt.Errorf("%s: must be a map with strings as keys", path)
	}
	store := decodeField
	if into.Kind() == reflect.Map {
		store = decodeEntry
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := store(key, entries[key], into, field(path, key)); err != nil {
			return err
		}
	}
	return nil
}

func decodeEntry(key string, value any, into reflect.Value, path string) error {
	element := reflect.New(into.Type().Elem()).Elem()
	if err := decode(value, element, path); err != nil {
		return err
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), element)
	return nil
}

func decodeField(key string, value any, into reflect.Value, path string) error {
	var known []string
	for _, f := range reflect.VisibleFields(into.Type()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if name == key {
			return decode(value, into.FieldByIndex(f.Index), path)
		}
		known = append(known, name)
	}
	return fmt.Errorf("%s: unknown key; the keys here are %s", path, strings.Join(known, ", "))
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// field quotes a key that could be mistaken for a path, or garble a terminal.
func field(path, key string) string {
	if quoted := fmt.Sprintf("%q", key); len(quoted) != len(key)+2 || key == "" || strings.ContainsAny(key, ". ") {
		return path + "[" + quoted + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
