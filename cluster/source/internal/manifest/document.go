// Package manifest finds the YAML and JSON documents in files, folders and
// archives. It hands over a long list item by item, so that memory use does not
// depend on the size of a file.
package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	goyaml "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

// Limits, each far above real use.
const (
	// MaxFileBytes limits a file or an archive, after decompression.
	MaxFileBytes = 64 << 30
	// MaxExpansion limits the ratio of decompressed to compressed bytes, once
	// expansionGrace bytes have come out. Deflate itself tops out near 1,030.
	MaxExpansion   = 500
	expansionGrace = 64 << 20
	// MaxDocumentBytes limits one object: 20 times what etcd stores.
	MaxDocumentBytes = 32 << 20
)

var errDocumentSize = fmt.Errorf("a single object is larger than the limit of %d MiB", MaxDocumentBytes>>20)

// File is a file, or a member of an archive.
type File struct {
	Name string
	// Named is true of a file that the user asked for, unlike one that was found
	// in a folder or an archive.
	Named bool
	// Foreign is true of a found file that shows no sign of being a manifest.
	Foreign bool
}

// List stands for a list whose items are handed over one by one.
type List struct {
	// Rest is the list without its items. Since kind may follow items, it is set
	// only once the whole list has been read.
	Rest Document
}

// Document is the text of a document, or of one item of a list.
type Document struct {
	File *File
	// Line is the line of the file on which Text starts; 0 in JSON.
	Line int
	Text []byte
	// List is set for an item.
	List *List
}

// Where names the document's place for a message.
func (d Document) Where() string {
	if d.Line <= 1 {
		return Printable(d.File.Name)
	}
	return Printable(d.File.Name) + ":" + strconv.Itoa(d.Line)
}

// Printable quotes text if it has characters that a terminal would act on.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

var lineNumber = regexp.MustCompile(`^yaml: line (\d+): `)

// JSON converts the document. An error counts lines from the top of the file.
func (d Document) JSON() ([]byte, error) {
	if d.Line == 0 {
		return d.Text, nil
	}
	if d.aliasesTooLarge() {
		return nil, fmt.Errorf("%s: with its aliases expanded, %w", d.Where(), errDocumentSize)
	}
	data, err := yaml.YAMLToJSON(d.Text)
	if err == nil {
		return data, nil
	}
	message := err.Error()
	if m := lineNumber.FindStringSubmatch(message); m != nil {
		offset, _ := strconv.Atoi(m[1])
		d.Line += offset - 1
		message = message[len(m[0]):]
	}
	return nil, fmt.Errorf("%s: not valid YAML: %s", d.Where(), Printable(strings.TrimPrefix(message, "yaml: ")))
}

var anchor = regexp.MustCompile(`(^|[\s\[{,:])&\w`)

// aliasesTooLarge closes a gap in the YAML library, which limits the number of
// values that aliases expand to, but not their length.
func (d Document) aliasesTooLarge() bool {
	if !bytes.Contains(d.Text, []byte("&")) || !bytes.Contains(d.Text, []byte("*")) || !anchor.Match(d.Text) {
		return false
	}
	var value any
	return goyaml.Unmarshal(d.Text, &value) == nil && textBytes(value) > MaxDocumentBytes
}

func textBytes(value any) (total int) {
	switch v := value.(type) {
	case string:
		return len(v)
	case []any:
		for _, item := range v {
			total += textBytes(item)
		}
	case map[any]any:
		for key, item := range v {
			total += textBytes(key) + textBytes(item)
		}
	}
	return total
}
