package manifest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

var (
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)
	kindKey   = regexp.MustCompile(`(?m)^kind:`)
)

// splitJSON reads a series of JSON values.
func splitJSON(file *File, r *bufio.Reader, v Visitor) error {
	s := jsonSplitter{file: file, visitor: v, window: window{r: r}}
	s.decoder = json.NewDecoder(&s.window)
	for {
		if s.decoder.More() && !s.atValue() { // JSON documents between YAML's separators
			return splitYAML(file, bufio.NewReader(io.MultiReader(s.decoder.Buffered(), r)), v)
		}
		token, err := s.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return s.fault(err)
		}
		if err := s.value(token); err != nil {
			return err
		}
	}
}

type jsonSplitter struct {
	file    *File
	visitor Visitor
	window  window
	decoder *json.Decoder
}

// atValue must follow More, which skips white space.
func (s *jsonSplitter) atValue() bool {
	var next [1]byte
	_, _ = s.decoder.Buffered().Read(next[:])
	return next[0] == '{' || next[0] == '['
}

// value reads the rest of a top-level array or object.
func (s *jsonSplitter) value(open json.Token) error {
	s.window.used = 0
	list := &List{Rest: Document{File: s.file, Text: []byte(`{"kind":"List"}`)}}
	if open == json.Delim('[') {
		if err := s.items(list); err != nil {
			return err
		}
		return s.visitor.EndList(list)
	}
	fields, streamed, err := s.fields(list)
	if err != nil {
		return err
	}
	if list.Rest.Text, err = json.Marshal(fields); err != nil {
		return s.fault(err)
	}
	if streamed {
		return s.visitor.EndList(list)
	}
	return s.visitor.Document(list.Rest)
}

// fields reads the rest of an object, and hands over its items, if it has any.
func (s *jsonSplitter) fields(list *List) (fields map[string]json.RawMessage, streamed bool, _ error) {
	fields = map[string]json.RawMessage{}
	for s.decoder.More() {
		token, err := s.decoder.Token()
		if err != nil {
			return nil, false, s.fault(err)
		}
		key, _ := token.(string)
		if key == "items" {
			streamed = true
			if err := s.itemsField(list); err != nil {
				return nil, false, err
			}
			continue
		}
		var value json.RawMessage
		if err := s.decoder.Decode(&value); err != nil {
			return nil, false, s.fault(err)
		}
		fields[key] = value
	}
	return fields, streamed, s.closing()
}

func (s *jsonSplitter) itemsField(list *List) error {
	switch token, err := s.decoder.Token(); {
	case err != nil:
		return s.fault(err)
	case token == nil:
		return nil
	case token != json.Delim('['):
		return syntaxError{fmt.Errorf("%s: items is not a list", Printable(s.file.Name))}
	}
	return s.items(list)
}

func (s *jsonSplitter) items(list *List) error {
	for s.decoder.More() {
		s.window.used = 0
		var item json.RawMessage
		if err := s.decoder.Decode(&item); err != nil {
			return s.fault(err)
		}
		if err := s.visitor.Document(Document{File: s.file, Text: item, List: list}); err != nil {
			return err
		}
	}
	return s.closing()
}

func (s *jsonSplitter) closing() error {
	if _, err := s.decoder.Token(); err != nil {
		return s.fault(err)
	}
	return nil
}

func (s *jsonSplitter) fault(err error) error {
	name := Printable(s.file.Name)
	var syntax *json.SyntaxError
	switch {
	case s.window.err != nil:
		return fmt.Errorf("%s: %w", name, s.window.err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return syntaxError{fmt.Errorf("%s: not valid JSON: the file ends in the middle of an object", name)}
	case errors.As(err, &syntax):
		return syntaxError{fmt.Errorf("%s: not valid JSON in the value at byte %d: %w%s", name, s.decoder.InputOffset(), err, s.hint())}
	}
	return syntaxError{fmt.Errorf("%s: %w", name, err)}
}

// hint points at a placeholder in the text that could not be read.
func (s *jsonSplitter) hint() string {
	text, _ := io.ReadAll(s.decoder.Buffered())
	if m := barePlaceholder.FindSubmatch(text); m != nil {
		return fmt.Sprintf("; field %q holds the unrendered placeholder %q", m[1], m[2])
	}
	return ""
}

// Placeholder matches what envsubst, OpenShift templates, Helm and Jinja replace.
var Placeholder = regexp.MustCompile(`\$\{\{[^{}\n]*\}\}|\$\{[^{}\n]+\}|\{\{[^\n]*?\}\}`)

var barePlaceholder = regexp.MustCompile(`(?:"([^"\n]*)"|^)\s*:?\s*(` + Placeholder.String() + `)`)

// window keeps a decoder from buffering more than one object's worth.
type window struct {
	r    io.Reader
	used int
	// err is the failure of r, if any.
	err error
}

func (w *window) Read(p []byte) (int, error) {
	if w.used > MaxDocumentBytes {
		return 0, errDocumentSize
	}
	n, err := w.r.Read(p[:min(len(p), headBytes)])
	w.used += n
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
