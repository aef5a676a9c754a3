package config

import (
	"encoding/json"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
)

// schema is the part of JSON Schema, draft 7, that the config needs.
type schema struct {
	Draft   string          `json:"$schema,omitempty"`
	Title   string          `json:"title,omitempty"`
	Type    string          `json:"type,omitempty"`
	Enum    []string        `json:"enum,omitempty"`
	Pattern string          `json:"pattern,omitempty"`
	AnyOf   []schema        `json:"anyOf,omitempty"`
	Default json.RawMessage `json:"default,omitempty"`

	Items      *schema           `json:"items,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	// Additional is false, or the schema of a map's values.
	Additional any `json:"additionalProperties,omitempty"`
}

// Schema returns a JSON Schema of the config's keys, types and defaults, for
// editors. Parse checks more: ranges, and how values bear on each other.
func Schema() ([]byte, error) {
	defaults, err := json.Marshal(Default())
	if err != nil {
		return nil, err
	}
	s := schemaOf(reflect.TypeFor[Config]())
	s.Draft, s.Title = "http://json-schema.org/draft-07/schema#", "archscaler configuration"
	if err := s.setDefault(defaults); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(s, "", "  ")
	return append(text, '\n'), err
}

func schemaOf(t reflect.Type) schema {
	switch t {
	case reflect.TypeFor[metav1.Duration]():
		return schema{Type: "string", Pattern: `^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`}
	case reflect.TypeFor[resource.Quantity]():
		return schema{AnyOf: []schema{{Type: "string"}, {Type: "number"}}}
	case reflect.TypeFor[intstr.IntOrString]():
		return schema{AnyOf: []schema{{Type: "integer"}, {Type: "string", Pattern: "^[0-9]+%$"}}}
	case reflect.TypeFor[arch.Set]():
		return schema{Type: "array", Items: &schema{Type: "string", Enum: arch.Any.Names()}}
	case reflect.TypeFor[nodepools.Reserved]():
		return schema{AnyOf: []schema{oneOf("fixed", "auto"), schemaOfStruct(t)}}
	case reflect.TypeFor[expander.Preferences]():
		return oneOf(expander.Respect, expander.Ignore)
	case reflect.TypeFor[corev1.TolerationOperator]():
		return oneOf(corev1.TolerationOpEqual, corev1.TolerationOpExists, "")
	case reflect.TypeFor[corev1.TaintEffect]():
		return oneOf(corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute, "")
	case reflect.TypeFor[metav1.LabelSelectorOperator]():
		return oneOf(metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return schemaOfStruct(t)
	case reflect.Map:
		return schema{Type: "object", Additional: schemaOf(t.Elem())}
	case reflect.Slice:
		return schema{Type: "array", Items: new(schemaOf(t.Elem()))}
	case reflect.Bool:
		return schema{Type: "boolean"}
	case reflect.String:
		return schema{Type: "string"}
	case reflect.Float32, reflect.Float64:
		return schema{Type: "number"}
	default:
		return schema{Type: "integer"}
	}
}

func schemaOfStruct(t reflect.Type) schema {
	s := schema{Type: "object", Properties: map[string]schema{}, Additional: false}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			s.Properties[name] = schemaOf(f.Type)
		}
	}
	return s
}

func oneOf[T ~string](values ...T) schema {
	s := schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}

// setDefault hands a section's defaults down to its keys.
func (s *schema) setDefault(value json.RawMessage) error {
	if value == nil || string(value) == "null" {
		return nil
	}
	if s.Properties == nil {
		s.Default = value
		return nil
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(value, &entries); err != nil {
		return err
	}
	for name, property := range s.Properties {
		if err := property.setDefault(entries[name]); err != nil {
			return err
		}
		s.Properties[name] = property
	}
	return nil
}
