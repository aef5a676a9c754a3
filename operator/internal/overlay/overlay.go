// Package overlay writes keys into a YAML document that someone else writes
// too. It changes or removes a key only while that still has the value that it
// gave it, so the other author's keys and comments stay.
package overlay

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Keys maps dotted paths, such as scaleDown.enabled, to values. A list is one value.
type Keys map[string]any

// Result is a document with keys laid over it.
type Result struct {
	Text string
	// Written has the keys that are ours in Text. It is the next call's written.
	Written Keys
	// Overruled lists the keys that the other author's text keeps from the wanted value.
	Overruled []string
}

// Apply makes text hold want in place of written, which an earlier call returned.
// If no value changes, neither does a byte of the text.
func Apply(text string, written, want Keys) (Result, error) {
	documents, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	var preamble string
	if len(documents) == 0 { // the parser drops comments that belong to no document
		preamble = strings.TrimLeft(strings.TrimRight(text, "\n")+"\n", "\n")
		documents = []*yaml.Node{{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}}
	}
	e := editor{root: root(documents), Result: Result{Text: text, Written: Keys{}}}
	all := Keys{}
	maps.Copy(all, written)
	maps.Copy(all, want)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if err := e.settle(key, written[key], want[key]); err != nil {
			return Result{}, err
		}
	}
	if e.changed {
		body, err := encode(documents)
		e.Text = preamble + body
		return e.Result, err
	}
	return e.Result, nil
}

type editor struct {
	Result
	root    *yaml.Node
	changed bool
}

// settle deals with one key. Nil stands for no value.
func (e *editor) settle(key string, written, want any) error {
	path := strings.Split(key, ".")
	current, err := valueAt(e.root, path)
	if err != nil {
		return err
	}
	ours := current == nil || equal(current, written)
	switch {
	case equal(current, want):
	case !ours || !editable(e.root, path):
		if want != nil {
			e.Overruled = append(e.Overruled, key)
		}
		return nil
	case want == nil:
		remove(e.root, path)
		e.changed = true
	default:
		var value yaml.Node
		if err := value.Encode(want); err != nil {
			return err
		}
		set(e.root, path, &value)
		e.changed = true
	}
	if ours && want != nil {
		e.Written[key] = want
	}
	return nil
}

// equal compares as JSON, since a number's type depends on who decoded it.
func equal(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

func parse(text string) (documents []*yaml.Node, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// root returns the top of the first document that is not empty, or else of the first.
func root(documents []*yaml.Node) *yaml.Node {
	i := slices.IndexFunc(documents, func(d *yaml.Node) bool { return !isNull(d.Content[0]) })
	return documents[max(i, 0)].Content[0]
}

func encode(documents []*yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return "", err
		}
	}
	err := encoder.Close()
	return text.String(), err
}
