// Package harness gives a test an empty test cluster, and the words to set a
// scene on it, run archscaler and wait for the outcome. Its methods fail the
// test instead of returning errors. See docs/development.md.
package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/clusterapi"
)

// Env is one test's cluster.
type Env struct {
	*testcluster.Cluster
	// Seen has watched the cluster since the test began.
	Seen *testcluster.Observer
	// Pools is the cluster that holds the pools: this one, or a management cluster.
	Pools *Env
	// ClusterAPI is the simulator, and Form says how AddPools writes a pool. Both
	// are nil on the Machine API.
	ClusterAPI *clusterapi.Simulator
	Form       *clusterapi.Form

	t *testing.T
	// accounts holds the outcomes of ChartAccount.
	accounts map[string]*rest.Config
}

// shared holds what outlives a test: there are as many clusters as tests ever ran at once.
var shared struct {
	sync.Mutex
	all []*testcluster.Cluster
	// idle has clusters by their version of Cluster API.
	idle map[string][]*testcluster.Cluster
}

// Main runs a package's tests and then stops their clusters. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	for _, c := range shared.all {
		if err := c.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// New returns an empty cluster that is the test's alone until it ends. Tests may be parallel.
func New(t *testing.T) *Env {
	t.Helper()
	e := newEnv(t)
	e.providePools()
	return e
}

func newEnv(t *testing.T) *Env { return &Env{t: t, accounts: map[string]*rest.Config{}} }

// borrow gives the Env a cluster with a version of Cluster API or, for "", the Machine API.
func (e *Env) borrow(clusterAPI string) {
	e.t.Helper()
	var err error
	e.Cluster, err = acquire(e.t.Context(), clusterAPI)
	e.Must(err)
	e.t.Cleanup(func() {
		if err := e.Err(); err != nil {
			e.t.Error(err)
			return
		}
		shared.Lock()
		defer shared.Unlock()
		if shared.idle == nil {
			shared.idle = map[string][]*testcluster.Cluster{}
		}
		shared.idle[clusterAPI] = append(shared.idle[clusterAPI], e.Cluster)
	})
	e.Pools = e
	e.Seen, err = e.Observe(e.t.Context())
	e.Must(err)
}

func acquire(ctx context.Context, clusterAPI string) (*testcluster.Cluster, error) {
	shared.Lock()
	if idle := shared.idle[clusterAPI]; len(idle) > 0 {
		shared.idle[clusterAPI] = idle[1:]
		shared.Unlock()
		return idle[0], idle[0].Reset(ctx)
	}
	defer shared.Unlock()
	c, err := testcluster.StartWith(ctx, clusterAPI)
	if err == nil {
		shared.all = append(shared.all, c)
	}
	return c, err
}

// Must ends the test if err is not nil.
func (e *Env) Must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// Create creates objects.
func (e *Env) Create(objects ...client.Object) {
	e.t.Helper()
	for _, object := range objects {
		e.Must(e.Client.Create(e.t.Context(), object))
	}
}

// Delete starts the deletion of objects.
func (e *Env) Delete(objects ...client.Object) {
	e.t.Helper()
	for _, object := range objects {
		e.Must(e.Client.Delete(e.t.Context(), object))
	}
}

// Edit reads object again, calls change, and writes it, until there is no conflict.
func (e *Env) Edit(object client.Object, change func()) {
	e.t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	e.Must(retry.RetryOnConflict(backoff, func() error {
		if err := e.Client.Get(e.t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		change()
		return e.Client.Update(e.t.Context(), object)
	}))
}

// ApplyYAML applies manifests.
func (e *Env) ApplyYAML(manifests string) {
	e.t.Helper()
	e.Must(e.Apply(e.t.Context(), []byte(manifests)))
}

// ApplyExample applies a folder of examples/, such as "services".
func (e *Env) ApplyExample(name string) {
	e.t.Helper()
	if e.Form != nil {
		pools, others := Converted(e.t, name, *e.Form)
		e.Pools.ApplyYAML(Manifests(pools...))
		e.ApplyYAML(Manifests(others...))
		return
	}
	root, err := testcluster.RepoRoot(e.t.Context())
	e.Must(err)
	e.Must(e.ApplyPath(e.t.Context(), filepath.Join(root, "examples", name)))
}

// Proxy starts a fault-injecting proxy that ends with the test.
func (e *Env) Proxy() *testcluster.Proxy {
	e.t.Helper()
	proxy, err := e.StartProxy()
	e.Must(err)
	e.t.Cleanup(proxy.Close)
	return proxy
}
