package source

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// Watch keeps a sink up to date with a cluster.
type Watch struct {
	feeds   []*feed
	changed chan struct{}
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Watch feeds sink until ctx ends or Stop is called. It returns once the sink
// has every object, or with an error if the cluster refuses a list or a watch.
// Other failures are retried.
//
// Objects arrive whole but for their managed fields, and DaemonSets with the
// template that admission would give their pods.
func (c *Cluster) Watch(ctx context.Context, sink Sink) (*Watch, error) {
	ctx, cancel := context.WithCancel(ctx)
	w := &Watch{changed: make(chan struct{}, 1), cancel: cancel}
	admitted := newAdmitter(sink)
	for _, r := range c.resources {
		f := &feed{resource: r, sink: admitted, changed: w.changed, started: make(chan error, 1)}
		w.feeds = append(w.feeds, f)
		w.running.Go(func() { f.run(ctx) })
	}
	var refusals []error
	for _, f := range w.feeds {
		select {
		case err := <-f.started:
			refusals = append(refusals, err)
		case <-ctx.Done():
			failures := w.Err()
			w.Stop()
			return nil, errors.Join(ctx.Err(), failures)
		}
	}
	if err := errors.Join(refusals...); err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

// Changed has a value when the sink has changed since the last one was taken.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Err says which kinds cannot be followed at present, so that the sink may be
// out of date. It is nil again once they have caught up.
func (w *Watch) Err() error {
	var errs []error
	for _, f := range w.feeds {
		f.mu.Lock()
		errs = append(errs, f.err)
		f.mu.Unlock()
	}
	return errors.Join(errs...)
}

// Stop ends the watch, and returns when the sink will get no more calls.
func (w *Watch) Stop() {
	w.cancel()
	w.running.Wait()
}

// feed is both the source and the store of a reflector. It passes objects on as
// they come, lists included, and keeps only their names and versions.
type feed struct {
	resource
	sink    *admitter
	changed chan<- struct{}
	// started gets the outcome of the first watch, or a refusal before it.
	started chan error
	known   map[types.NamespacedName]string

	mu  sync.Mutex
	err error
}

func (f *feed) run(ctx context.Context) {
	f.known = map[types.NamespacedName]string{}
	source := &cache.ListWatch{ListWithContextFunc: f.relist, WatchFuncWithContext: f.rewatch}
	options := cache.ReflectorOptions{
		Name:            f.String(),
		TypeDescription: f.Name,
		Backoff:         &wait.Backoff{Duration: 500 * time.Millisecond, Cap: 15 * time.Second, Steps: 6, Factor: 2, Jitter: 1},
	}
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, f), nil, f, options).RunWithContext(ctx)
}

// IsWatchListSemanticsUnSupported keeps the reflector from streaming the first
// list itself, which it would gather in full before handing it over.
func (*feed) IsWatchListSemanticsUnSupported() bool { return true }

// relist brings the sink up to date, and leaves the reflector only the version.
func (f *feed) relist(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	listed := make(map[types.NamespacedName]bool, len(f.known))
	resourceVersion, err := f.list(ctx, func(obj kinds.Object) error {
		listed[nameOf(obj)] = true
		return f.Add(obj)
	})
	if err != nil && !f.withdrawn(err) {
		f.report(err)
		return nil, err
	}
	for name := range f.known {
		if !listed[name] {
			f.remove(name)
		}
	}
	if err != nil {
		f.report(nil)
		return nil, err
	}
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: resourceVersion}}, nil
}

// withdrawn reports whether err says that an optional CRD has been removed.
func (f *feed) withdrawn(err error) bool { return !f.Required && apierrors.IsNotFound(err) }

func (f *feed) rewatch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	w, err := f.watch(ctx, options)
	if err != nil {
		f.report(fmt.Errorf("watch %s: %w", f.resource, err))
		return nil, err
	}
	f.report(nil)
	return w, nil
}

func (f *feed) report(err error) {
	f.mu.Lock()
	recovered := f.err != nil && err == nil
	f.err = err
	f.mu.Unlock()
	if recovered {
		f.signal()
	}
	if err == nil || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
		select {
		case f.started <- err:
		default:
		}
	}
}

func (f *feed) signal() {
	if f.Quiet {
		return
	}
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (f *feed) remove(name types.NamespacedName) {
	delete(f.known, name)
	obj := f.New()
	obj.SetNamespace(name.Namespace)
	obj.SetName(name.Name)
	f.sink.delete(f.Kind, obj)
	f.signal()
}

// Add implements cache.ReflectorStore, as do the methods below.
func (f *feed) Add(item any) error {
	obj, ok := item.(kinds.Object)
	if !ok {
		return fmt.Errorf("watch %s: got a %T", f.resource, item)
	}
	if name := nameOf(obj); f.known[name] != obj.GetResourceVersion() {
		f.known[name] = obj.GetResourceVersion()
		f.Stamp(obj)
		obj.SetManagedFields(nil)
		f.sink.put(f.Kind, obj)
		f.signal()
	}
	return nil
}

func (f *feed) Update(item any) error { return f.Add(item) }

func (f *feed) Delete(item any) error {
	name, err := cache.ObjectToName(item)
	if err == nil {
		f.remove(name.AsNamespacedName())
	}
	return err
}

func (*feed) Replace([]any, string) error { return nil }

func (*feed) Resync() error { return nil }
