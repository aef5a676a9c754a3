// Package clusterapi simulates Cluster API's controllers and its AWS provider,
// on instances from package cloud. It works in v1beta2 and in v1beta1.
package clusterapi

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/internal/loop"
)

// Cluster API's group, and the kinds of its pools.
const (
	Group = "cluster.x-k8s.io"

	Deployment = "MachineDeployment"
	Set        = "MachineSet"
	Pool       = "MachinePool"

	machineKind         = "Machine"
	infrastructureGroup = "infrastructure." + Group
	prefix              = Group + "/"
	// PoolLabel names the pool on each of its objects, whatever its kind.
	PoolLabel = "testcluster.archscaler.io/pool"
)

type object = unstructured.Unstructured

// Simulator runs Cluster API's controllers.
type Simulator struct {
	management dynamic.Interface
	version    string
	workload   kubernetes.Interface
	cloud      *cloud.Cloud

	// caches and loops are by kind. As in Cluster API, all controllers share the caches.
	caches map[string]cache.Indexer
	loops  map[string]*loop.Loop
	lag    atomic.Int64
}

type event struct {
	*object
	gone bool
	due  time.Time
}

// Start runs the controllers until ctx ends.
func Start(ctx context.Context, management dynamic.Interface, version string, workload kubernetes.Interface, instances *cloud.Cloud) (*Simulator, error) {
	s := &Simulator{management: management, version: version, workload: workload, cloud: instances,
		caches: map[string]cache.Indexer{}, loops: map[string]*loop.Loop{}}
	syncs := map[string]func(context.Context, *object) error{Deployment: s.syncDeployment, Set: s.syncSet, Pool: s.syncSet, machineKind: s.syncMachine}
	for kind := range syncs {
		s.caches[kind], s.loops[kind] = cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), loop.New()
	}
	instances.Notify(func(i cloud.Instance) {
		if name, err := cache.ParseObjectName(i.Machine); err == nil {
			s.loops[machineKind].Add(name)
		}
	})
	var errs []error
	for kind, sync := range syncs {
		s.loops[kind].Start(ctx, func(ctx context.Context, name cache.ObjectName) error {
			if o := s.cached(kind, name); o != nil && !annotated(o, prefix+"paused") {
				return sync(ctx, o.DeepCopy())
			}
			return nil
		})
		errs = append(errs, s.watch(ctx, kind))
	}
	return s, errors.Join(errs...)
}

// Wait returns once the controllers have stopped.
func (s *Simulator) Wait() {
	for _, l := range s.loops {
		l.Wait()
	}
}

// SetCacheLag makes the controllers see changes to machines late, so that a
// decrement overtakes what was written to a machine before it.
func (s *Simulator) SetCacheLag(lag time.Duration) { s.lag.Store(int64(lag)) }

// Resource returns the resource of one of Cluster API's own kinds.
func Resource(kind, version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: Group, Version: version, Resource: strings.ToLower(kind) + "s"}
}

func (s *Simulator) api(o *object) dynamic.ResourceInterface {
	return s.management.Resource(Resource(o.GetKind(), s.version)).Namespace(o.GetNamespace())
}

func (s *Simulator) watch(ctx context.Context, kind string) error {
	events := make(chan event, 1<<14)
	go s.deliver(ctx, events)
	informer := dynamicinformer.NewFilteredDynamicInformer(s.management, Resource(kind, s.version), metav1.NamespaceAll, 0, nil, nil)
	return loop.Watch(ctx, informer.Informer(), loop.OnChange(func(o *object, gone bool) {
		e := event{object: o, gone: gone}
		if kind == machineKind {
			e.due = time.Now().Add(time.Duration(s.lag.Load()))
		}
		events <- e
	}))
}

func (s *Simulator) deliver(ctx context.Context, events <-chan event) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-events:
			time.Sleep(time.Until(e.due))
			// The store fails only for an object with no name.
			if e.gone {
				_ = s.caches[e.GetKind()].Delete(e.object)
			} else {
				_ = s.caches[e.GetKind()].Update(e.object)
			}
			s.loops[e.GetKind()].Add(cache.MetaObjectToName(e))
			if owner := metav1.GetControllerOf(e); owner != nil && s.loops[owner.Kind] != nil {
				s.loops[owner.Kind].Add(cache.NewObjectName(e.GetNamespace(), owner.Name))
			}
		}
	}
}

func (s *Simulator) cached(kind string, name cache.ObjectName) *object {
	item, _, _ := s.caches[kind].GetByKey(name.String())
	o, _ := item.(*object)
	return o
}

func (s *Simulator) ownedBy(owner *object, kind string) (owned []*object) {
	for _, item := range s.caches[kind].List() {
		if o := item.(*object); metav1.IsControlledBy(o, owner) {
			owned = append(owned, o)
		}
	}
	return owned
}

func (s *Simulator) update(ctx context.Context, o *object) error {
	_, err := s.api(o).Update(ctx, o, metav1.UpdateOptions{})
	return err
}

func annotated(o *object, key string) bool {
	_, ok := o.GetAnnotations()[key]
	return ok
}

// field returns the value at a dotted path, or zero.
func field[T any](o *object, path string) T {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
	value, _ := found.(T)
	return value
}

// setField fails only below a field that is no map, which a CRD's schema rules out.
func setField(o *object, path string, value any) {
	_ = unstructured.SetNestedField(o.Object, value, strings.Split(path, ".")...)
}

// Replicas returns the size that a pool is set to.
func Replicas(pool *object) int { return int(field[int64](pool, "spec.replicas")) }
