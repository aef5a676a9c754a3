package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
)

// collection holds an input until all of it has been read, since any object may
// be replaced or shaped by a later one. Objects wait trimmed and encoded, which
// takes about a kilobyte for a pod.
type collection struct {
	mu sync.Mutex
	// kinds has those of Cluster API's providers that were met, then kinds.All.
	kinds    []*kinds.Kind
	versions map[*kinds.Kind]map[types.NamespacedName][]version
	summary  Summary
	warnings sets.Set[string]
	seen     int
	progress func(int)
}

// version is one occurrence of an object.
type version struct {
	data            []byte
	resourceVersion string
	where           string
	from            *provenance
}

// provenance is shared by the items of a list, whose kind may be read last.
type provenance struct {
	// cluster is true of a live cluster and of a snapshot.
	cluster bool
}

func newCollection(progress func(int)) *collection {
	return &collection{
		kinds:    slices.Clone(kinds.All),
		versions: map[*kinds.Kind]map[types.NamespacedName][]version{},
		summary:  Summary{Read: map[string]int{}, PassedOver: map[string]int{}},
		warnings: sets.New[string](),
		progress: progress,
	}
}

// add takes an object that has been trimmed.
func (c *collection) add(kind *kinds.Kind, obj kinds.Object, where string, from *provenance) error {
	data, err := encode(obj)
	if err != nil {
		return fmt.Errorf("%s: %s: %w", where, describe(kind.Name, obj.GetNamespace(), obj.GetName()), err)
	}
	name := nameOf(obj)
	c.mu.Lock()
	defer c.mu.Unlock()
	if kind.Scope == kinds.Managed {
		kind = c.listed(kind)
	}
	if c.versions[kind] == nil {
		c.versions[kind] = map[types.NamespacedName][]version{}
	}
	c.versions[kind][name] = append(c.versions[kind][name], version{data, obj.GetResourceVersion(), where, from})
	c.count()
	return nil
}

// listed returns the one entry for a kind that may come in many copies.
func (c *collection) listed(kind *kinds.Kind) *kinds.Kind {
	if i := slices.IndexFunc(c.kinds, func(k *kinds.Kind) bool { return k.Group == kind.Group && k.Name == kind.Name }); i >= 0 {
		return c.kinds[i]
	}
	others := len(c.kinds) - len(kinds.All)
	i, _ := slices.BinarySearchFunc(c.kinds[:others], kind.Name, func(k *kinds.Kind, name string) int { return strings.Compare(k.Name, name) })
	c.kinds = slices.Insert(c.kinds, i, kind)
	return kind
}

func (c *collection) passOver(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.summary.PassedOver[manifest.Printable(kind)]++
	c.count()
}

func (c *collection) count() {
	if c.seen++; c.seen%1000 == 0 && c.progress != nil {
		c.progress(c.seen)
	}
}

func (c *collection) warn(warnings ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings.Insert(warnings...)
}

func (c *collection) note(change func(*Summary)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.summary)
}

func (c *collection) names(kind *kinds.Kind) []types.NamespacedName {
	return slices.SortedFunc(maps.Keys(c.versions[kind]), func(a, b types.NamespacedName) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
}

// take removes an object's versions, and returns the one that counts and the
// stored one that it changes, if any.
func (c *collection) take(kind *kinds.Kind, name types.NamespacedName) (winner version, replaced *version) {
	all := c.versions[kind][name]
	delete(c.versions[kind], name)
	c.summary.Read[kind.Name]++
	c.summary.Duplicates += len(all) - 1
	slices.SortFunc(all, func(a, b version) int {
		return cmp.Or(b.compare(a), bytes.Compare(a.data, b.data), strings.Compare(a.where, b.where))
	})
	winner = all[0]
	for i, other := range all {
		switch {
		case other.compare(winner) == 0:
			if !bytes.Equal(other.data, winner.data) {
				c.warn(fmt.Sprintf("%s is given in different forms: the one in %s is used, the one in %s is not",
					describe(kind.Name, name.Namespace, name.Name), winner.where, other.where))
			}
		case other.authority() < winner.authority():
			return winner, &all[i]
		}
	}
	return winner, nil
}

// Authorities, rising: what the user wrote is laid over what a cluster held.
const (
	clustered = iota
	dumped
	written
)

func (v version) authority() int {
	switch {
	case v.from.cluster:
		return clustered
	case v.resourceVersion != "":
		return dumped
	}
	return written
}

// compare orders versions by authority, then by age.
func (v version) compare(other version) int {
	return cmp.Or(
		cmp.Compare(v.authority(), other.authority()),
		cmp.Compare(len(v.resourceVersion), len(other.resourceVersion)),
		strings.Compare(v.resourceVersion, other.resourceVersion),
	)
}

// encode gives equal bytes for equal objects.
func encode(obj kinds.Object) ([]byte, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		return pod.Marshal()
	}
	return json.Marshal(obj)
}

func (v version) object(kind *kinds.Kind) (kinds.Object, error) {
	obj := kind.New()
	var err error
	if pod, ok := obj.(*corev1.Pod); ok {
		err = pod.Unmarshal(v.data)
	} else {
		err = utiljson.Unmarshal(v.data, obj)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", v.where, kind.Name, err)
	}
	return obj, nil
}

func nameOf(obj kinds.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func describe(kind, namespace, name string) string {
	if namespace != "" && name != "" {
		name = namespace + "/" + name
	}
	return manifest.Printable(strings.TrimSpace(kind + " " + name))
}
