// Package plantest builds small clusters for tests of the planner.
//
//	c := plantest.New(t)
//	arm := c.Pool("arm", "m7g.xlarge")
//	c.Pods("web", 3, "500m", "1Gi").On(arm.Node("arm-a"))
//	c.Pods("job", 1, "2", "4Gi", plantest.Arch("arm64"))
//	c.WantGrowth("arm+1")
//
// The builders hand out API objects, which a test may change at any time.
package plantest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// The namespaces of pods and of pools.
const (
	Namespace     = "apps"
	PoolNamespace = "openshift-machine-api"
)

// Cluster is a whole cluster with a clock of its own.
type Cluster struct {
	Now     time.Time
	Config  config.Config
	Memory  plan.Memory
	Objects []runtime.Object
	// Events holds those of all steps so far.
	Events []plan.Event

	t      testing.TB
	pools  map[string]*Pool
	serial int
}

// New returns an empty cluster. Its config is the default, but with no batching window.
func New(t testing.TB) *Cluster {
	c := &Cluster{t: t, Now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), pools: map[string]*Pool{}}
	c.Configure("")
	return c
}

// Configure replaces the config. The batching window stays off unless the text names it.
func (c *Cluster) Configure(text string) {
	c.t.Helper()
	var err error
	if c.Config, err = config.Parse([]byte(text)); err != nil {
		c.t.Fatal(err)
	}
	if !strings.Contains(text, "batchWindow") {
		c.Config.ScaleUp.BatchWindow = config.BatchWindow{}
	}
}

// Add adds any objects.
func (c *Cluster) Add(objects ...runtime.Object) { c.Objects = append(c.Objects, objects...) }

// Delete removes objects that were added.
func (c *Cluster) Delete(objects ...runtime.Object) {
	c.Objects = slices.DeleteFunc(c.Objects, func(o runtime.Object) bool { return slices.Contains(objects, o) })
}

// Meta names an object that is a day old.
func (c *Cluster) Meta(namespace, name string) metav1.ObjectMeta {
	c.serial++
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID(fmt.Sprint("uid-", c.serial)),
		CreationTimestamp: metav1.NewTime(c.Now.Add(-24 * time.Hour)),
		Labels:            map[string]string{}, Annotations: map[string]string{},
	}
}

// ConfigMap adds one with a single key to the controller's namespace.
func (c *Cluster) ConfigMap(name, key, text string) {
	c.Add(&corev1.ConfigMap{ObjectMeta: c.Meta(PoolNamespace, name), Data: map[string]string{key: text}})
}

// Snapshot returns the objects as they stand.
func (c *Cluster) Snapshot() *cluster.Snapshot {
	store := cluster.NewStore(machineapi.NewInventory())
	store.MarkComplete()
	for _, object := range c.Objects {
		store.Put(object.DeepCopyObject())
	}
	return store.Snapshot()
}

// Make returns the plan that the command line would print.
func (c *Cluster) Make(options ...plan.Option) *plan.Plan {
	return plan.Make(c.Snapshot(), c.Config, c.Now, options...)
}

// Advance moves the clock.
func (c *Cluster) Advance(d time.Duration) { c.Now = c.Now.Add(d) }

// Growth gives a plan's purchases as in "amd+2 arm+1".
func Growth(p *plan.Plan) string {
	var words []string
	for _, g := range p.ScaleUp {
		words = append(words, fmt.Sprintf("%s+%d", g.Pool, g.To-g.From))
	}
	return strings.Join(words, " ")
}

// WantGrowth makes a plan and checks its Growth.
func (c *Cluster) WantGrowth(want string) *plan.Plan {
	c.t.Helper()
	p := c.Make()
	if got := Growth(p); got != want {
		c.t.Errorf("the plan buys %q, want %q\nunschedulable: %v\nwarnings: %q", got, want, p.Unschedulable, p.Warnings)
	}
	return p
}

// All returns the objects of one type.
func All[T runtime.Object](c *Cluster) []T {
	var all []T
	for _, object := range c.Objects {
		if typed, ok := object.(T); ok {
			all = append(all, typed)
		}
	}
	return all
}
