package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/nodepools"
)

// The ConfigMap, and its key, in which a controller keeps its memory.
const (
	MemoryConfigMap = "archscaler-state"
	MemoryKey       = "state.json"

	memoryVersion = 1
	// maxMemorySize leaves some room within the 1 MiB of a ConfigMap.
	maxMemorySize = 900 << 10
)

// Memory is what one step hands to the next. Its zero value knows nothing.
type Memory struct {
	lasting lasting
	passing passing
}

// lasting is the part that outlives a restart. What concerns a single node is
// kept on that node instead: see Marks.
type lasting struct {
	Version      int                                `json:"version"`
	Learned      map[nodepools.ID]nodepools.Learned `json:"learned,omitempty"`
	Pools        map[nodepools.ID]history           `json:"pools,omitempty"`
	Orders       []order                            `json:"orders,omitempty"`
	Replacements []replacement                      `json:"replacements,omitempty"`

	LastAdd     time.Time `json:"lastAdd,omitzero"`
	LastDelete  time.Time `json:"lastDelete,omitzero"`
	LastFailure time.Time `json:"lastFailure,omitzero"`
}

// passing is the part whose loss only makes some wait start again.
type passing struct {
	unneededSince map[string]time.Time
	drainedSince  map[string]time.Time
	// deleting holds the deletions of drained nodes that the last step asked for.
	deleting []Deletion
	// evicting holds the pods whose eviction was asked for a moment ago.
	evicting map[types.UID]time.Time
	lastWave time.Time
	// valve is the node of a replacement that is being filled.
	valve  string
	churn  churn
	window window
	cycle  cycle
}

// ReadMemory returns the memory that is stored in a ConfigMap, which may be nil.
func ReadMemory(stored *corev1.ConfigMap) (Memory, error) {
	if stored == nil || stored.Data[MemoryKey] == "" {
		return Memory{}, nil
	}
	var m Memory
	if err := json.Unmarshal([]byte(stored.Data[MemoryKey]), &m.lasting); err != nil {
		return Memory{}, fmt.Errorf("ConfigMap %s: %w", MemoryConfigMap, err)
	}
	if m.lasting.Version != memoryVersion {
		return Memory{}, fmt.Errorf("ConfigMap %s has format version %d, and this release reads only %d",
			MemoryConfigMap, m.lasting.Version, memoryVersion)
	}
	return m, nil
}

// Encode returns the text to store. If all would not fit, it leaves out first
// the orders' pods and then the orders, which only costs some steering.
func (m Memory) Encode() (string, error) {
	stored := m.clone().lasting
	stored.Version = memoryVersion
	text, err := json.Marshal(stored)
	if len(text) > maxMemorySize {
		for i := range stored.Orders {
			stored.Orders[i].Slots = nil
		}
		text, err = json.Marshal(stored)
	}
	if len(text) > maxMemorySize {
		stored.Orders = nil
		text, err = json.Marshal(stored)
	}
	return string(text), err
}

// clone copies all that a step changes in place.
func (m Memory) clone() Memory {
	m.lasting.Pools = cloneMap(m.lasting.Pools)
	m.lasting.Orders = slices.Clone(m.lasting.Orders)
	m.lasting.Replacements = slices.Clone(m.lasting.Replacements)
	m.passing.evicting = cloneMap(m.passing.evicting)
	m.passing.churn = m.passing.churn.clone()
	m.passing.cycle.evicted = slices.Clip(m.passing.cycle.evicted)
	return m
}

func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// Resized records that a resize was written. A pool that then shrinks without
// us was reset by someone else.
func (m Memory) Resized(r Resize, now time.Time) Memory {
	if r.To < r.From {
		return m
	}
	m = m.clone()
	h := m.lasting.Pools[r.Pool.ID]
	h.GrownTo, h.GrownAt = r.To, now
	m.lasting.Pools[r.Pool.ID] = h
	return m
}

// Refused records that the API server rejects a resize for good, so that other
// pools get their turn.
func (m Memory) Refused(r Resize, cause error) Memory {
	m = m.clone()
	h := m.lasting.Pools[r.Pool.ID]
	h.Refused = cause.Error()
	m.lasting.Pools[r.Pool.ID] = h
	return m
}

// Unacted returns the memory for the step after one whose actions were not
// taken. Before is the memory that went into that step.
func (m Memory) Unacted(before Memory) Memory {
	before.passing.window, before.passing.unneededSince = m.passing.window, m.passing.unneededSince
	before.lasting.Learned = m.lasting.Learned
	return before
}

// WithoutHolds ends the hold on every node that has registered.
func (m Memory) WithoutHolds() Memory {
	m = m.clone()
	for i := range m.lasting.Orders {
		if o := &m.lasting.Orders[i]; o.Node != "" {
			o.Hold, o.NominatedAt = false, time.Time{}
		}
	}
	return m
}

// Steered returns the nodes of the orders. A nomination of one of them is ours.
func (m Memory) Steered() []string {
	var nodes []string
	for _, o := range m.lasting.Orders {
		if o.Node != "" {
			nodes = append(nodes, o.Node)
		}
	}
	return nodes
}
