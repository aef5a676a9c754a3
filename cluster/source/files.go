package source

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
)

// fileReader decodes documents on every core while one goroutine finds them.
type fileReader struct {
	objects    *collection
	find       func(schema.GroupKind) *kinds.Kind
	namespace  string
	clusterAPI ClusterAPI
	jobs       chan job
	next       int
	// list is the list that is being read item by item.
	list *list

	mu sync.Mutex
	// err is the error of the earliest job, so that an input has one message.
	err    error
	failed int
}

type job struct {
	number int
	run    func() error
}

func readFiles(ctx context.Context, in Input, objects *collection, find func(schema.GroupKind) *kinds.Kind) error {
	r := &fileReader{objects: objects, find: find, namespace: in.Namespace, clusterAPI: in.ClusterAPI, jobs: make(chan job, 8)}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			for j := range r.jobs {
				r.fail(j.number, j.run())
			}
		})
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(in.Paths))) {
		if err := r.read(ctx, path, in); err != nil {
			r.fail(r.next, err)
			break
		}
	}
	close(r.jobs)
	workers.Wait()
	return r.err
}

// homeOf returns the namespace of a pool's object that names none.
func (r *fileReader) homeOf(kind *kinds.Kind) string {
	switch {
	case kind.Scope != kinds.Managed:
		return r.namespace
	case r.clusterAPI.Namespace == "" && r.namespace == DefaultNamespace:
		return metav1.NamespaceDefault // as for clusterctl: nothing says that this is OpenShift
	}
	return r.clusterAPI.namespace(r.namespace)
}

func (r *fileReader) read(ctx context.Context, path string, in Input) (err error) {
	before := r.next
	switch {
	case path != "-":
		err = manifest.Walk(ctx, path, r)
	case in.Stdin == nil:
		err = errors.New("there is no standard input to read")
	default:
		path = "standard input"
		err = manifest.Read(ctx, path, in.Stdin, r)
	}
	if err == nil && r.next == before {
		r.objects.warn(fmt.Sprintf("%s holds no YAML or JSON documents", manifest.Printable(path)))
	}
	return err
}

func (r *fileReader) fail(number int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && (r.err == nil || number < r.failed) {
		r.err, r.failed = err, number
	}
}

// start queues work, and returns the error of earlier work, if any.
func (r *fileReader) start(run func() error) error {
	r.jobs <- job{r.next, run}
	r.next++
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Document implements manifest.Visitor.
func (r *fileReader) Document(doc manifest.Document) error {
	if doc.List == nil {
		return r.start(func() error { return r.decodeDocument(doc, &list{from: &provenance{}, closed: true}) })
	}
	l := r.open(doc.List)
	l.decoding.Add(1)
	return r.start(func() error {
		defer l.decoding.Done()
		return r.decodeDocument(doc, l)
	})
}

func (r *fileReader) open(id *manifest.List) *list {
	if r.list == nil || r.list.id != id {
		r.list = &list{id: id, from: &provenance{}}
	}
	return r.list
}

// EndList implements manifest.Visitor.
func (r *fileReader) EndList(id *manifest.List) error {
	l := r.open(id)
	l.decoding.Wait()
	if err := r.start(func() error { return nil }); err != nil {
		return err
	}
	if err := r.closeList(l, id.Rest); err != nil {
		return err
	}
	return l.release(func(item manifest.Document, data []byte) error {
		item.File = id.Rest.File
		return r.start(func() error { return r.decodeValue(item, data, l) })
	})
}

// PassOver implements manifest.Visitor.
func (r *fileReader) PassOver(_ string, reason error) {
	r.objects.note(func(s *Summary) { s.FilesPassedOver++ })
	if reason != nil {
		r.objects.warn(fmt.Sprintf("%v; it does not look like a manifest, and is passed over", reason))
	}
}
