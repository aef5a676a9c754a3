package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// wholeBytes is the size up to which a document is handed over in one piece, so
// that the items of a list can share anchors. Parsing takes some 30 times that.
const wholeBytes = 2 << 20

var itemsKey = regexp.MustCompile(`^["']?items["']? *:\s*(\s#.*)?$`)

func splitYAML(file *File, r *bufio.Reader, v Visitor) error {
	return (&yamlSplitter{file: file, visitor: v, wholeBytes: wholeBytes}).split(r)
}

// yamlSplitter cuts a stream by its indentation alone, and leaves the parsing of
// each piece to the YAML library.
type yamlSplitter struct {
	file       *File
	visitor    Visitor
	wholeBytes int
	line       int

	// doc is the current document or, once it has outgrown wholeBytes, the part
	// of it that is outside its items.
	doc     Document
	hasKind bool
	long    *longDocument
}

// longDocument is the state of a document that is being cut into items.
type longDocument struct {
	list *List
	item Document
	// inItems is true below the items key; indent is then that of the dashes,
	// or negative before the first.
	inItems bool
	indent  int
}

func (s *yamlSplitter) split(r *bufio.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxDocumentBytes)
	lines.Split(scanLines())
	s.doc = Document{File: s.file, Line: 1}
	for lines.Scan() && lines.Err() == nil {
		s.line++
		if err := s.next(lines.Bytes()); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return s.fault(s.line+1, errDocumentSize)
	case err != nil:
		return fmt.Errorf("%s: %w", Printable(s.file.Name), err)
	}
	return s.endDocument()
}

// scanLines also ends a line at a lone CR, as YAML does. The parser would
// otherwise be given several documents as one, and keep only the first.
func scanLines() bufio.SplitFunc {
	searched := 0 // a long line arrives in many reads
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := len(data)
		if i := bytes.IndexAny(data[searched:], "\r\n"); i >= 0 {
			end = searched + i
		}
		// A CR means nothing until the byte after it is known.
		last := end+1 >= len(data)
		if searched = 0; last && !atEOF {
			searched = end
			return 0, nil, nil
		}
		if !last && data[end] == '\r' && data[end+1] != '\n' {
			return end + 1, data[:end], nil
		}
		return bufio.ScanLines(data, atEOF)
	}
}

func (s *yamlSplitter) next(line []byte) error {
	// Files that were joined keep their byte-order marks.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if startsWith(line, "---") || startsWith(line, "...") {
		if err := s.endDocument(); err != nil {
			return err
		}
		s.doc, s.hasKind, s.long = Document{File: s.file, Line: s.line}, false, nil
		line = bytes.TrimLeft(line[3:], " \t")
	}
	if len(s.doc.Text) == 0 && s.long == nil && (blank(line) || startsWith(line, "%YAML")) {
		s.doc.Line = s.line + 1
		return nil
	}
	if startsWith(line, "kind:") {
		// The parser would keep only the last of two objects that run together.
		if s.hasKind && !Placeholder.Match(s.doc.Text) {
			return s.fault(s.line, errors.New(`a second "kind" in one document; put a line of --- between objects`))
		}
		s.hasKind = true
	}
	if s.long != nil {
		return s.cut(line, s.line)
	}
	s.doc.Text = appendLine(s.doc.Text, line)
	if len(s.doc.Text) > s.wholeBytes {
		return s.startCutting()
	}
	return nil
}

// startCutting goes over the document so far again, this time to cut it.
func (s *yamlSplitter) startCutting() error {
	text, number := s.doc.Text, s.doc.Line
	s.doc.Text, s.long = nil, &longDocument{}
	for line := range bytes.Lines(text) {
		if err := s.cut(line[:len(line)-1], number); err != nil {
			return err
		}
		number++
	}
	return nil
}

func (s *yamlSplitter) cut(line []byte, number int) error {
	l := s.long
	if l.inItems && !blank(line) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		switch {
		case startsWith(content, "-") && (l.indent < 0 || indent == l.indent):
			if err := s.endItem(); err != nil {
				return err
			}
			if l.list == nil {
				l.list = &List{}
			}
			l.indent, l.item = indent, Document{File: s.file, Line: number, List: l.list}
			// With a space for its dash, an item is a document.
			l.item.Text = appendLine(nil, line)
			l.item.Text[indent] = ' '
			return nil
		case indent > 0 && indent <= l.indent:
			return s.fault(number, errors.New("not valid YAML: the line is indented less than the item that it is in"))
		case l.indent < 0 || indent == 0:
			l.inItems = false
		}
	}
	target := &s.doc
	if l.inItems && l.indent >= 0 {
		target = &l.item
	} else if itemsKey.Match(line) {
		l.inItems, l.indent = true, -1
	}
	if target.Text = appendLine(target.Text, line); len(target.Text) > MaxDocumentBytes {
		return s.fault(target.Line, errDocumentSize)
	}
	return nil
}

func (s *yamlSplitter) endItem() error {
	if s.long.item.Text == nil {
		return nil
	}
	return s.visitor.Document(s.long.item)
}

func (s *yamlSplitter) endDocument() error {
	switch {
	case s.long != nil && s.long.list != nil:
		if err := s.endItem(); err != nil {
			return err
		}
		s.long.list.Rest = s.doc
		return s.visitor.EndList(s.long.list)
	case len(s.doc.Text) > 0:
		return s.visitor.Document(s.doc)
	}
	return nil
}

func (s *yamlSplitter) fault(line int, err error) error {
	return syntaxError{fmt.Errorf("%s: %w", Document{File: s.file, Line: line}.Where(), err)}
}

// startsWith reports whether the first word of line is word.
func startsWith(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

func blank(line []byte) bool {
	content := bytes.TrimLeft(line, " \t")
	return len(content) == 0 || content[0] == '#'
}

func appendLine(text, line []byte) []byte { return append(append(text, line...), '\n') }
