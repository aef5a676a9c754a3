package source

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
)

// maxListDepth limits lists within lists.
const maxListDepth = 10

// list is what an object takes from the list that it is in.
type list struct {
	id       *manifest.List
	from     *provenance
	depth    int
	decoding sync.WaitGroup

	// closed is true once itemType is known. It is empty if the list is not typed.
	closed   bool
	itemType metav1.TypeMeta

	// Items that do not state their kind wait for the list's, compressed: the
	// API server's own lists are like that, and can be as large as any.
	mu      sync.Mutex
	held    int
	buffer  bytes.Buffer
	zipper  *gzip.Writer
	encoder *gob.Encoder
}

type heldItem struct {
	Line int
	JSON []byte
}

func (l *list) close(listType metav1.TypeMeta) {
	l.closed = true
	if kind, ok := strings.CutSuffix(listType.Kind, "List"); ok && kind != "" {
		l.itemType = metav1.TypeMeta{APIVersion: listType.APIVersion, Kind: kind}
	}
}

func (l *list) hold(line int, data []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held++; l.zipper == nil {
		l.zipper, _ = gzip.NewWriterLevel(&l.buffer, gzip.BestSpeed) // the level is valid
		l.encoder = gob.NewEncoder(l.zipper)
	}
	return l.encoder.Encode(heldItem{line, data})
}

// release hands over the items that were held, as JSON.
func (l *list) release(visit func(manifest.Document, []byte) error) error {
	if l.held == 0 {
		return nil
	}
	if err := l.zipper.Close(); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(&l.buffer)
	if err != nil {
		return err
	}
	decoder := gob.NewDecoder(unzipped)
	for range l.held {
		var item heldItem
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := visit(manifest.Document{Line: item.Line}, item.JSON); err != nil {
			return err
		}
	}
	return nil
}
