package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// domain numbers the values of one topology key. Each host is its own domain
// of the hostname key.
type domain int32

const noDomain domain = -1

// topologyKey numbers the topology keys in use.
type topologyKey int

const hostKey topologyKey = -1

// wholeCluster names a key with one domain that all nodes are in. No label can have this name.
const wholeCluster = "*"

type topology struct {
	keys   []string
	values []map[string]domain // for each key
	scopes []*scope
}

func (t *topology) key(name string) topologyKey {
	if name == corev1.LabelHostname {
		return hostKey
	}
	if !slices.Contains(t.keys, name) {
		t.keys, t.values = append(t.keys, name), append(t.values, map[string]domain{})
	}
	return topologyKey(slices.Index(t.keys, name))
}

func (t *topology) domainsOf(labels map[string]string) []domain {
	domains := make([]domain, len(t.keys))
	for i, key := range t.keys {
		value, set := labels[key]
		if !set && key != wholeCluster {
			domains[i] = noDomain
			continue
		}
		if _, known := t.values[i][value]; !known {
			t.values[i][value] = domain(len(t.values[i]))
		}
		domains[i] = t.values[i][value]
	}
	return domains
}

// enter counts a host into the scopes that it belongs to, or with -1 out of them.
func (t *topology) enter(m *Mold, h Host, delta int32) {
	for _, sc := range t.scopes {
		switch {
		case !sc.includes(m):
		case sc.key == hostKey:
			sc.hosts += int(delta)
		default:
			sc.domains.add(sc.key, m.domain(sc.key, h), delta)
		}
	}
}

func (m *Mold) domain(key topologyKey, h Host) domain {
	switch {
	case key != hostKey:
		return m.shape.domains[key]
	case m.nameless:
		return noDomain
	}
	return domain(h)
}

// scope is the nodes that a spread constraint looks at.
type scope struct {
	key topologyKey
	// needs lists the keys that a node must have.
	needs []topologyKey
	// selection and taints are nil where the constraint's policy is Ignore.
	selection, taints *memo

	hosts   int   // for the hostname key
	domains tally // for any other: how many hosts each has
}

func (sc *scope) includes(m *Mold) bool {
	for _, key := range sc.needs {
		if m.domain(key, 0) == noDomain {
			return false
		}
	}
	return (sc.selection == nil || sc.selection.holds(m)) && (sc.taints == nil || sc.taints.holds(m))
}

// counter counts some pods in each domain of one key.
type counter struct {
	key    topologyKey
	counts tally
	// ofDisk is set where the count is by node, whatever its labels.
	ofDisk bool

	// The rest is for spread constraints only.
	scope *scope
	// anticipated domains count even while they have no host.
	anticipated []domain
	// least is the smallest of counts, or 0 when that must be found again.
	least int32
}

func (c *counter) domain(m *Mold, h Host) domain {
	if c.ofDisk && c.key == hostKey {
		return domain(h)
	}
	return m.domain(c.key, h)
}

func (c *counter) add(m *Mold, h Host, n int32) {
	d := c.domain(m, h)
	if d == noDomain || c.scope != nil && !c.scope.includes(m) {
		return
	}
	c.counts.add(c.key, d, n)
	c.least = 0
}

// minimum is the count of the emptiest domain, against which skew is measured.
func (c *counter) minimum(minDomains int32) int32 {
	domains := c.scope.hosts + c.scope.domains.occupied
	for _, d := range c.anticipated {
		if c.scope.domains.at(d) == 0 {
			domains++
		}
	}
	if domains < int(minDomains) || c.counts.occupied < domains || c.counts.occupied == 0 {
		return 0
	}
	if c.least == 0 {
		c.least = c.counts.least()
	}
	return c.least
}

func (c *counter) forgetLastAnticipated() { c.anticipated = c.anticipated[:len(c.anticipated)-1] }
