// Package scenario reads folders of pools and workloads, to be planned again and again.
package scenario

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// Scenario is some pods, and the cluster that they arrive in.
type Scenario struct {
	Name string
	Pods []*corev1.Pod
	// Setting is every other object.
	Setting []runtime.Object
}

// ReadAll reads each folder in dir as one scenario.
func ReadAll(ctx context.Context, dir string) ([]Scenario, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all []Scenario
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue
		}
		var read collector
		if _, err := source.Load(ctx, source.Input{Paths: []string{path}}, &read); err != nil {
			return nil, fmt.Errorf("scenario %s: %w", entry.Name(), err)
		}
		if read.Name = entry.Name(); len(read.Pods) > 0 {
			all = append(all, read.Scenario)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no folder with a pod or a workload in it", dir)
	}
	return all, nil
}

type collector struct {
	mu sync.Mutex
	Scenario
}

func (c *collector) Put(object runtime.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pod, ok := object.(*corev1.Pod); ok {
		c.Pods = append(c.Pods, pod)
	} else {
		c.Setting = append(c.Setting, object)
	}
}

// Delete is never called while files are read.
func (*collector) Delete(runtime.Object) {}

// WithTenfold adds a copy of the named scenario, if there is one, in which each
// workload has ten times the replicas.
func WithTenfold(all []Scenario, name string) []Scenario {
	i := slices.IndexFunc(all, func(s Scenario) bool { return s.Name == name })
	if i < 0 {
		return all
	}
	larger := Scenario{Name: name + "-x10", Setting: all[i].Setting}
	for _, pod := range all[i].Pods {
		for n := range 10 {
			replica := *pod
			replica.Name = fmt.Sprintf("%s-%d", pod.Name, n)
			larger.Pods = append(larger.Pods, &replica)
		}
	}
	return slices.Insert(all, i+1, larger)
}

// Prepare returns a store that has all but the pods.
func (s Scenario) Prepare() *cluster.Store {
	store := cluster.NewStore(machineapi.NewInventory())
	for _, object := range s.Setting {
		store.Put(object)
	}
	store.Snapshot()
	return store
}

// Plan gives the pods to a prepared store, and plans with the default config.
func (s Scenario) Plan(store *cluster.Store) *plan.Plan {
	for _, pod := range s.Pods {
		store.Put(pod)
	}
	return plan.Make(store.Snapshot(), config.Default(), time.Now())
}
