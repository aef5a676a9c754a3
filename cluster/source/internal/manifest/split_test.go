package manifest

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// assembler puts the pieces of each document together again.
type assembler struct {
	documents []any
	items     []any
	cuts      int
}

func parse(doc Document) (value any, _ error) {
	data, err := doc.JSON()
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

func (a *assembler) Document(doc Document) error {
	value, err := parse(doc)
	if doc.List == nil {
		a.documents = append(a.documents, value)
	} else {
		a.items = append(a.items, value)
		a.cuts++
	}
	return err
}

func (a *assembler) EndList(list *List) error {
	value, err := parse(list.Rest)
	if fields, ok := value.(map[string]any); ok {
		fields["items"] = append([]any{}, a.items...)
	}
	a.documents, a.items = append(a.documents, value), nil
	return err
}

func (*assembler) PassOver(string, error) {}

func cutYAML(text string, wholeBytes int) (*assembler, error) {
	a := &assembler{}
	s := yamlSplitter{file: &File{Name: "f"}, visitor: a, wholeBytes: wholeBytes}
	return a, s.split(bufio.NewReader(strings.NewReader(text)))
}

var lists = []string{
	"apiVersion: v1\nitems:\n- a: 1\n  b:\n  - 2\n  - 3\n- a: 4\nkind: List\n",
	"items: # all\n\n  -\n    a: 1\n# between\n  -   a: 2\n      b: 3\nkind: List",
	"items:\n- a: |+\n    - not an item\n    items:\n    # no comment\n\n- a: \"two\n    - lines\"\nother:\n- 1\n",
	"---\n\"items\":\r\n- - 1\r\n  - 2\r\n- 3\r\n---\nitems: []\n---\nitems:\n  a: 1\n",
}

func TestCuttingAListChangesNothing(t *testing.T) {
	for _, text := range lists {
		whole, err := cutYAML(text, len(text)+1)
		if err != nil || whole.cuts != 0 {
			t.Fatalf("%q whole: %d cuts, %v", text, whole.cuts, err)
		}
		for _, threshold := range []int{0, 20} {
			cut, err := cutYAML(text, threshold)
			if diff := cmp.Diff(whole.documents, cut.documents); err != nil || cut.cuts != 2 || diff != "" {
				t.Errorf("%q from %d bytes: %d cuts, %v\n%s", text, threshold, cut.cuts, err, diff)
			}
		}
	}
}

func TestAnItemsErrorHasTheLineOfTheFile(t *testing.T) {
	_, err := cutYAML("a: 1\n---\nitems:\n- a: 1\n- a: 1\n  b: c: d\n", 0)
	if err == nil || !strings.HasPrefix(err.Error(), "f:6: ") {
		t.Errorf("got %v, want an error at f:6", err)
	}
}

// FuzzSplit checks the splitters against the libraries, on lists that hold
// arbitrary values, and that no text makes them panic.
func FuzzSplit(f *testing.F) {
	for _, text := range append(lists, `{"items": [1, {"a": null}], "kind": "List"}`, "a\n- b\n\n", "--- x") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = cutYAML(text, 0)
		_ = Read(t.Context(), "f", strings.NewReader(text), &assembler{})

		var value any
		if yaml.Unmarshal([]byte(text), &value) != nil {
			value = nil
		}
		list := map[string]any{"items": []any{map[string]any{"text": text}, map[string]any{"value": value}}, "kind": "List"}
		asJSON, _ := json.Marshal(list)
		want, _ := parse(Document{Text: asJSON})
		got := &assembler{}
		if err := Read(t.Context(), "f", strings.NewReader(string(asJSON)), got); err != nil || !cmp.Equal(got.documents, []any{want}) {
			t.Errorf("%s gave %v, %v", asJSON, got.documents, err)
		}

		asYAML, err := yaml.Marshal(list)
		if err != nil {
			return
		}
		if want, err = parse(Document{File: &File{}, Line: 1, Text: asYAML}); err != nil {
			return
		}
		if got, err = cutYAML(string(asYAML), 0); err != nil || !cmp.Equal(got.documents, []any{want}) {
			t.Errorf("%q gave %q, %v", asYAML, got.documents, err)
		}
	})
}
