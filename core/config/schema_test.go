package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

const publishedSchema = "../../docs/config.schema.json"

var updateSchema = flag.Bool("update-schema", false, "rewrite "+publishedSchema)

func TestPublishedSchemaIsCurrent(t *testing.T) {
	want, err := Schema()
	if err == nil && *updateSchema {
		err = os.WriteFile(publishedSchema, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if readFile(t, publishedSchema) != string(want) {
		t.Errorf("%s is out of date: run make schema", publishedSchema)
	}
}

func TestSchemaAgreesWithParse(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(publishedSchema)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}

	defaults, err := json.Marshal(Default())
	if err != nil {
		t.Fatal(err)
	}
	good := []string{string(defaults), readFile(t, "testdata/full.yaml"), "nodes: {reserved: auto}", "consolidation: {maxDisruptedNodes: 3}"}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/configuration.md"), -1) {
		good = append(good, example[1])
	}
	for _, text := range good {
		parse(t, text)
		if err := validate(text); err != nil {
			t.Errorf("the schema refuses\n%s\n%v", text, err)
		}
	}

	for _, text := range []string{
		"scaleDown: {uneededTime: 1m}",
		"scaleDown: {unneededTime: 10}",
		"scaleDown: {unneededTime: 1d}",
		"scaleDown: {enabled: maybe}",
		"arch: {assume: [x86]}",
		"expander: {preferences: never}",
		"nodes: {reserved: {disk: 1}}",
		"resourceLimits: {gpus: [{type: a, max: 1.5}]}",
		"pools: [{match: {labels: {a: 1}}}]",
	} {
		if _, err := Parse([]byte(text)); err == nil || validate(text) == nil {
			t.Errorf("%s: Parse says %v and the schema %v; want two errors", text, err, validate(text))
		}
	}
}
