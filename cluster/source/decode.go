package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
)

// notAnObject is how a summary counts documents that have no kind.
const notAnObject = "(no kind)"

// header is what must be known of an object before it can be decoded.
type header struct {
	metav1.TypeMeta
	Metadata *struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Items json.RawMessage `json:"items"`
	Taken json.RawMessage `json:"taken"`
}

// readHeader leaves out fields of the wrong type, which matter only in a kind
// that we use. Decoding the object then reports them.
func readHeader(data []byte) header {
	var h header
	_ = utiljson.Unmarshal(data, &h)
	return h
}

func (h header) name() string {
	if h.Metadata == nil {
		return ""
	}
	return h.Metadata.Name
}

func (h header) String() string {
	if h.Metadata == nil {
		return describe(h.Kind, "", "")
	}
	return describe(h.Kind, h.Metadata.Namespace, h.Metadata.Name)
}

func (h header) isSnapshot() bool {
	return h.Kind == snapshotKind && h.GroupVersionKind().Group == snapshotVersion.Group
}

func (h header) isList() bool {
	// Some custom kinds end in List too; they have a name, and no items.
	return h.isSnapshot() || strings.HasSuffix(h.Kind, "List") && (h.Items != nil || h.name() == "")
}

func (r *fileReader) decodeDocument(doc manifest.Document, in *list) error {
	data, err := doc.JSON()
	if err != nil {
		return r.unparsed(doc, err)
	}
	return r.decodeValue(doc, data, in)
}

// unparsed deals with a document that is not valid YAML.
func (r *fileReader) unparsed(doc manifest.Document, err error) error {
	if doc.File.Foreign {
		r.PassOver(doc.File.Name, err)
		return nil
	}
	h, found := diagnoseTemplate(doc)
	if found == nil {
		return err
	}
	return r.reject(r.find(h.GroupVersionKind().GroupKind()), found)
}

// reject fails the input for a bad object, unless it is only a pool's.
func (r *fileReader) reject(kind *kinds.Kind, err error) error {
	if kind == nil || !kind.Pool {
		return err
	}
	r.objects.warn(fmt.Sprintf("%v; the %s is left out", err, kind.Name))
	r.objects.passOver(kind.Name)
	return nil
}

// decodeValue reads an object or a list, given as JSON, that is part of doc.
func (r *fileReader) decodeValue(doc manifest.Document, data []byte, in *list) error {
	if string(data) == "null" {
		return nil
	}
	h := header{TypeMeta: metav1.TypeMeta{Kind: "List"}, Items: data}
	if data[0] != '[' {
		h = readHeader(data)
	}
	if h.Kind == "" || h.APIVersion == "" && !h.isList() {
		if !in.closed {
			return in.hold(doc.Line, data)
		}
		h.Kind, h.APIVersion = cmp.Or(h.Kind, in.itemType.Kind), cmp.Or(h.APIVersion, in.itemType.APIVersion)
	}
	switch {
	case h.isList():
		return r.decodeList(doc, h, in)
	case h.Kind == "" || h.APIVersion == "":
		return r.untyped(doc, h)
	}
	gk := h.GroupVersionKind().GroupKind()
	kind := r.find(gk)
	if meant := kinds.Misspelt(gk); meant != nil {
		r.objects.warn(fmt.Sprintf("%s: %s in %q is passed over; was %s in %s meant?", doc.Where(), h, h.APIVersion, meant.Name, meant.GroupVersion))
	}
	if kind == nil || !kind.Uses(h.name()) {
		r.objects.passOver(kinds.Label(gk))
		return nil
	}
	obj, warnings, err := decodeObject(kind, h, data, r.homeOf(kind))
	if err != nil {
		return r.reject(kind, fmt.Errorf("%s: %s: %w", doc.Where(), h, err))
	}
	for _, warning := range warnings {
		r.objects.warn(fmt.Sprintf("%s: %s: %s", doc.Where(), h, warning))
	}
	return r.objects.add(kind, obj, doc.Where(), in.from)
}

// untyped deals with a document that lacks a kind or an apiVersion. A folder
// has many, such as a chart's values; but one with metadata is a broken manifest.
func (r *fileReader) untyped(doc manifest.Document, h header) error {
	switch {
	case h.Kind == "" && h.APIVersion != "" && h.Items != nil:
		return errNoListKind(doc)
	case !doc.File.Named && (h.name() == "" || h.Kind == "" && h.APIVersion == ""):
		r.objects.passOver(cmp.Or(h.Kind, notAnObject))
		return nil
	case h.Kind != "":
		return fmt.Errorf("%s: %s has no apiVersion", doc.Where(), h)
	case h.name() != "":
		return fmt.Errorf("%s: %s has no kind", doc.Where(), h)
	}
	return fmt.Errorf("%s: not a Kubernetes object: it has no kind", doc.Where())
}

// decodeList reads a list that came in one piece.
func (r *fileReader) decodeList(doc manifest.Document, h header, in *list) error {
	l := &list{from: in.from, depth: in.depth + 1}
	if l.depth > maxListDepth {
		return fmt.Errorf("%s: lists are nested deeper than the limit of %d", doc.Where(), maxListDepth)
	}
	if h.isSnapshot() {
		l.from = &provenance{}
		if err := r.openSnapshot(doc, h, l); err != nil {
			return err
		}
	}
	l.close(h.TypeMeta)
	var items []json.RawMessage
	if h.Items != nil && json.Unmarshal(h.Items, &items) != nil {
		return fmt.Errorf("%s: %s: items is not a list", doc.Where(), h)
	}
	for _, item := range items {
		if err := r.decodeValue(doc, item, l); err != nil {
			return err
		}
	}
	return nil
}

// closeList reads what is left of a list that came item by item.
func (r *fileReader) closeList(l *list, rest manifest.Document) error {
	data, err := rest.JSON()
	if err != nil {
		l.close(metav1.TypeMeta{})
		return r.unparsed(rest, err)
	}
	h := readHeader(data)
	l.close(h.TypeMeta)
	switch {
	case h.isSnapshot():
		return r.openSnapshot(rest, h, l)
	case h.isList():
		return nil
	case h.Kind == "" && h.APIVersion != "":
		return errNoListKind(rest)
	}
	return r.decodeValue(rest, data, &list{from: l.from, closed: true})
}

// errNoListKind is for a list whose last lines are gone, and with them its kind.
func errNoListKind(doc manifest.Document) error {
	return fmt.Errorf("%s: the list has no kind; was the file cut short?", doc.Where())
}
