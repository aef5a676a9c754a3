package clusterapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	simulated "github.com/archscaler/archscaler/internal/testcluster/clusterapi"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
)

func TestMain(m *testing.M) { harness.Main(m) }

// scene is a pool of running machines, and a scaler with the chart's rights behind a proxy.
type scene struct {
	*harness.Env
	*clusterapi.Scaler
	t     *testing.T
	proxy *testcluster.Proxy
	name  string
	id    nodepools.ID
	// first has the machines' names, in the order in which the pool would delete them.
	first []string
}

func newScene(t *testing.T, e *harness.Env, kind, name string, replicas int) scene {
	t.Helper()
	e.Form.Kind = kind
	e.Cloud.Configure(".*", func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot, b.LinkDelay = 0, 0, 0 })
	e.AddPools(harness.Pool{Name: name, Type: "m6i.xlarge", Replicas: replicas})
	s := scene{Env: e, t: t, proxy: e.Proxy(), name: name}
	config := s.proxy.Route(e.ChartAccount("clusterAPI.enabled=true"))
	config.QPS = -1
	s.Scaler = clusterapi.NewScaler(dynamic.NewForConfigOrDie(config))
	for _, m := range e.AwaitMachines(name, replicas, machinev1.PhaseRunning) {
		s.first = append(s.first, m.Name)
	}
	inventory := clusterapi.NewInventory("")
	object := e.PoolObject(name)
	object.SetAnnotations(nil)
	inventory.Put(object)
	pools, _ := inventory.Pools()
	s.id = pools[0].ID
	return s
}

// want waits until the pool has just these machines, and nothing of a removal is left.
func (s scene) want(names ...string) {
	s.t.Helper()
	s.Await(fmt.Sprintf("only the machines %v", names), func() bool {
		return slices.EqualFunc(s.MachinesOf(s.name), names, func(m machinev1.Machine, name string) bool {
			return m.Name == name && m.DeletionTimestamp == nil && !strings.Contains(fmt.Sprint(m.Finalizers, m.Annotations), "archscaler")
		})
	})
	if got, record := s.Replicas(s.name), s.PoolObject(s.name).GetAnnotations()["archscaler.io/lowered-for"]; got != len(names) || record != "" {
		s.t.Fatalf("the pool has %d replicas and the record %q, want %d and none", got, record, len(names))
	}
}

func (s scene) machine(name string) *unstructured.Unstructured {
	m := &unstructured.Unstructured{}
	m.SetGroupVersionKind(simulated.Resource("Machine", s.Form.Version).GroupVersion().WithKind("Machine"))
	m.SetNamespace(s.Form.Namespace)
	m.SetName(name)
	return m
}

func (s scene) patch(object client.Object, text string) {
	s.t.Helper()
	s.Must(s.Client.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text))))
}

func (s scene) wantError(err error, text string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

const annotateForDeletion = `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":"yes"}}}`

// TestScaler runs in v1beta1, since the end-to-end tests run in v1beta2.
func TestScaler(t *testing.T) {
	harness.Use(t, harness.ClusterAPIV1Beta1)
	e, ctx := harness.New(t), t.Context()
	for _, kind := range []string{simulated.Deployment, simulated.Set, simulated.Pool} {
		t.Log("resizing and removing in a", kind)
		s := newScene(t, e, kind, strings.ToLower(kind), 3)
		if _, err := s.Resize(ctx, s.id, 2, 5); !errors.Is(err, nodepools.ErrStale) {
			t.Errorf("a resize from the wrong size gave %v", err)
		}
		for range 2 {
			e.Must(s.Remove(ctx, s.id, s.first[1:]...))
		}
		s.want(s.first[0])
		s.proxy.Inject(testcluster.Fault{Match: "^PUT ", Times: 2, Status: http.StatusConflict})
		if version, err := s.Resize(ctx, s.id, 1, 0); err != nil || version == "" {
			t.Errorf("a resize gave %q, %v", version, err)
		}
		s.want()
	}
	for _, scenario := range []func(*testing.T, *harness.Env){
		outranksRivals, survivesEveryInterruption, keepsWhatItCannotLowerFor, sparesARollout, trustsNoPoolWithARival,
	} {
		scenario(t, e)
	}
}

// The controller sees the decrement long before the deletion, one sibling is
// annotated, and another is stuck in deletion and so counts as a replica.
func outranksRivals(t *testing.T, e *harness.Env) {
	s := newScene(t, e, simulated.Deployment, "rivals", 4)
	annotated, stuck, plain, target := s.first[0], s.first[1], s.first[2], s.first[3]
	s.patch(s.machine(annotated), annotateForDeletion)
	e.ClusterAPI.SetCacheLag(500 * time.Millisecond)
	s.patch(s.machine(stuck), `{"metadata":{"finalizers":["example.com/stuck"]}}`)
	e.Delete(s.machine(stuck))
	e.Must(s.Remove(t.Context(), s.id, target, stuck))
	e.ClusterAPI.SetCacheLag(0)
	if got := e.Replicas(s.name); got != 3 {
		t.Fatalf("%d replicas are left, want 3: someone else's deletion lowers nothing", got)
	}
	s.patch(s.machine(stuck), `{"metadata":{"finalizers":null}}`)
	var left []string
	for _, m := range e.AwaitMachines(s.name, 3, machinev1.PhaseRunning) {
		left = append(left, m.Name)
	}
	if !slices.Contains(left, annotated) || !slices.Contains(left, plain) || slices.Contains(left, target) {
		t.Errorf("%v are left of %v, want the first, the third and a new one", left, s.first)
	}
}

func survivesEveryInterruption(t *testing.T, e *harness.Env) {
	const writes = 6 // hold, rehearse, delete, lower, release, drop the record
	s := newScene(t, e, simulated.Deployment, "interrupted", writes+1)
	for n := range writes {
		left := s.first[:len(s.first)-1-n]
		target, seen := s.first[len(left)], 0
		var cut func()
		remove := s.proxy.Inject(testcluster.Fault{Match: "^(PATCH|DELETE) ", Before: func() {
			if seen++; seen == n+1 {
				cut = s.proxy.Inject(testcluster.Fault{Match: "^GET ", Status: http.StatusBadGateway})
			}
		}})
		_ = s.Remove(t.Context(), s.id, target) // it fails at its next read, if it needs one
		remove()
		if cut == nil {
			t.Fatalf("a removal made only %d writes", seen)
		}
		cut()
		e.Must(s.Remove(t.Context(), s.id, target))
		s.want(left...)
	}
	if peak := e.Seen.PeakReplicas(s.name); peak != writes+1 {
		t.Errorf("the pool grew to %d", peak)
	}
}

func keepsWhatItCannotLowerFor(t *testing.T, e *harness.Env) {
	s := newScene(t, e, simulated.Deployment, "kept", 2)
	s.proxy.Inject(testcluster.Fault{Match: "^PATCH .*/machinedeployments/", Times: 1, Status: http.StatusForbidden})
	s.wantError(s.Remove(t.Context(), s.id, s.first[1]), "patch MachineDeployment kept")
	e.Must(s.Keep(t.Context(), s.id, s.first[1]))
	s.want(s.first...)
}

func sparesARollout(t *testing.T, e *harness.Env) {
	s := newScene(t, e, simulated.Deployment, "rolling", 2)
	s.patch(e.PoolObject(s.name), `{"spec":{"template":{"spec":{"version":"v1.99.0"}}}}`)
	s.wantError(s.Remove(t.Context(), s.id, s.first[1]), "rollout")
	s.want(s.first...)
}

func trustsNoPoolWithARival(t *testing.T, e *harness.Env) {
	s := newScene(t, e, simulated.Pool, "tied", 2)
	s.patch(s.machine(s.first[0]), annotateForDeletion)
	s.wantError(s.Remove(t.Context(), s.id, s.first[1]), "might go instead")
	s.want(s.first...)
}
