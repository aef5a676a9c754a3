package actuate

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
)

// written holds the resource versions of writes that no snapshot has shown yet.
type written struct {
	mu    sync.Mutex
	pools map[nodepools.ID]string
	nodes map[string]string
}

func note[K comparable](w *written, versions *map[K]string, key K, version string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if *versions == nil {
		*versions = map[K]string{}
	}
	(*versions)[key] = version
}

// Shown reports whether a snapshot shows all our writes to pools and nodes. A
// plan from one that does not would buy, or drain, a second time.
func (a *Actuator) Shown(s *cluster.Snapshot) bool {
	w := &a.written
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.nodes, func(name, version string) bool {
		node := s.Node(name)
		return node == nil || !older(node.ResourceVersion, version)
	})
	if len(w.pools) > 0 {
		behind := map[nodepools.ID]string{}
		for _, pool := range s.Pools {
			if version := w.pools[pool.ID]; older(pool.Object.ResourceVersion, version) {
				behind[pool.ID] = version
			}
		}
		w.pools = behind
	}
	return len(w.nodes)+len(w.pools) == 0
}

func older(seen, wrote string) bool {
	order, err := resourceversion.CompareResourceVersion(seen, wrote)
	return err == nil && order < 0
}
