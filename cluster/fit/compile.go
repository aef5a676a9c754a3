package fit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/archscaler/archscaler/cluster"
)

// rules is a class in the form that the simulation evaluates.
type rules struct {
	class *cluster.Class
	need  []int64

	selection, taints *memo
	volumes           []*memo
	preferredNodes    []preferredNodes
	// named lists the only nodes that can suit, or is empty.
	named []string

	attachments []attachment
	// feeds lists the counters that such a pod adds to.
	feeds []*counter
	// hostChecks look at one host; domainChecks at a zone or the like.
	hostChecks, domainChecks []check
	// affinity has the counters of all affinity terms. If they are all empty and
	// selfAffine is set, the pod may go first.
	affinity   []*counter
	selfAffine bool
	// sought is set when some class wants to share a host with this one.
	sought bool

	// preferences lists the soft constraints, the most important first.
	preferences []preference
}

// check is one rule that reads a counter.
type check struct {
	verdict Verdict // VolumeConflict, PodAffinity, PodAntiAffinity or Spread
	counter *counter
	// soft is the constraint's bit among the preferences, and 0 for a required one.
	soft softSet
	// For spreads: self is 1 if the pod itself would count.
	maxSkew, minDomains, self int32
}

// repels reports whether the check asks for a count of zero.
func (c *check) repels() bool { return c.verdict == PodAntiAffinity || c.verdict == VolumeConflict }

// softSet is a set of one class's preferences.
type softSet uint32

type preference struct {
	bit softSet
	// rank puts keeping replicas apart before the choice of node.
	rank int32
}

type preferredNodes struct {
	*memo
	soft softSet
}

const (
	maxPreferences = 32
	// Weights run from 1 to 100.
	apartRank  = 100
	spreadRank = 200
)

func (r *rules) prefer(rank int32) softSet {
	if len(r.preferences) == maxPreferences {
		return 1 << (maxPreferences - 1) // any more stand or fall with the last
	}
	bit := softSet(1) << len(r.preferences)
	r.preferences = append(r.preferences, preference{bit, rank})
	return bit
}

func (r *rules) addCheck(c check) {
	if c.counter.key == hostKey {
		r.hostChecks = append(r.hostChecks, c)
	} else {
		r.domainChecks = append(r.domainChecks, c)
	}
}

// compiler shares counters and scopes among the classes whose terms are equal.
type compiler struct {
	*Sim
	counters map[counterKey]*counter
	scopes   map[scopeKey]*scope
}

type counterKey struct {
	role     counterRole
	selector string
	key      topologyKey
	scope    *scope
}

type counterRole uint8

const (
	selected      counterRole = iota // the pods that a selector picks
	refusing                         // the pods that require to be apart from those
	disinclined                      // the pods that prefer to
	spreadAround                     // the selected pods that are not terminating
	mounting                         // the pods that use a disk
	mountingAlone                    // those of them that want it to themselves on their node
)

type scopeKey struct {
	key               topologyKey
	needs             string
	selection, taints *memo
}

func (s *Sim) compile(classes []*cluster.Class) {
	all := make([]rules, len(classes))
	needs := make([]int64, len(classes)*len(s.dims))
	s.rules = make(map[*cluster.Class]*rules, len(classes))
	for i, class := range classes {
		r := &all[i]
		r.class, r.need = class, needs[i*len(s.dims):(i+1)*len(s.dims)]
		s.dims.fill(r.need, class.Requests)
		s.compileNodeRules(r)
		s.rules[class] = r
	}
	c := compiler{s, map[counterKey]*counter{}, map[scopeKey]*scope{}}
	c.disks(all)
	for i := range all {
		c.affinity(&all[i])
		c.antiAffinity(&all[i])
		c.spreads(&all[i])
	}
	for i := range all {
		slices.SortStableFunc(all[i].preferences, func(a, b preference) int { return cmp.Compare(b.rank, a.rank) })
	}
}

func (s *Sim) compileNodeRules(r *rules) {
	class := r.class
	r.selection, r.taints = s.selects(&class.Selection), s.tolerates(&class.Tolerations)
	r.named = namedNodes(class)
	for i := range class.Volumes.Selections {
		r.volumes = append(r.volumes, s.selects(&class.Volumes.Selections[i]))
	}
	for i := range class.PreferredNodes {
		term := &class.PreferredNodes[i]
		r.preferredNodes = append(r.preferredNodes, preferredNodes{s.selects(term), r.prefer(term.Weight)})
	}
}

// counter returns the counter for a key, and whether it is new.
func (c compiler) counter(key counterKey) (*counter, bool) {
	if known := c.counters[key]; known != nil {
		return known, false
	}
	c.counters[key] = &counter{key: key.key, scope: key.scope}
	return c.counters[key], true
}

// affinity counts only the pods that match every term, as the scheduler does.
func (c compiler) affinity(r *rules) {
	terms := r.class.Affinity
	if len(terms) == 0 {
		return
	}
	var selectors []string
	for _, term := range terms {
		selectors = append(selectors, term.Key)
	}
	matchesAll := func(class *cluster.Class) bool {
		return !slices.ContainsFunc(terms, func(t cluster.Term) bool { return !c.index.Picks(t.PodSelector, class) })
	}
	r.selfAffine = matchesAll(r.class)
	for _, term := range terms {
		count, isNew := c.counter(counterKey{role: selected, selector: fmt.Sprintf("%q", selectors), key: c.topology.key(term.TopologyKey)})
		r.affinity = append(r.affinity, count)
		r.addCheck(check{verdict: PodAffinity, counter: count})
		if !isNew {
			continue
		}
		for _, class := range c.index.Select(term.PodSelector) {
			if other := c.rules[class]; matchesAll(class) {
				other.feeds = append(other.feeds, count)
				other.sought = other.sought || count.key == hostKey
			}
		}
	}
}

// antiAffinity works both ways: the pod avoids those that its term picks, and
// they avoid it.
func (c compiler) antiAffinity(r *rules) {
	for _, term := range r.class.AntiAffinity {
		key, avoided := counterKey{selector: term.Key, key: c.topology.key(term.TopologyKey)}, term.Avoided()
		others, isNew := c.counter(counterKey{role: selected, selector: avoided.Key, key: key.key})
		if isNew {
			for _, class := range c.index.Select(avoided) {
				c.rules[class].feeds = append(c.rules[class].feeds, others)
			}
		}
		var soft softSet
		if key.role = refusing; term.Weight > 0 {
			key.role, soft = disinclined, r.prefer(apartRank+term.Weight)
		}
		r.addCheck(check{verdict: PodAntiAffinity, counter: others, soft: soft})

		owners, isNew := c.counter(key)
		r.feeds = append(r.feeds, owners)
		if isNew {
			c.avoid(owners, term)
		}
	}
}

func (c compiler) avoid(owners *counter, term cluster.Term) {
	for _, class := range c.index.Select(term.PodSelector) {
		other := c.rules[class]
		var soft softSet
		if term.Weight > 0 {
			soft = other.prefer(apartRank)
		}
		other.addCheck(check{verdict: PodAntiAffinity, counter: owners, soft: soft})
	}
}

func (c compiler) spreads(r *rules) {
	for _, spread := range r.class.Spreads {
		sc := c.scope(r, spread)
		count, isNew := c.counter(counterKey{role: spreadAround, selector: spread.Key, key: sc.key, scope: sc})
		// The scheduler counts no pods at all for an empty selector.
		if isNew && !spread.Labels.Empty() {
			for _, class := range c.index.Select(spread.PodSelector) {
				if !class.Terminating {
					c.rules[class].feeds = append(c.rules[class].feeds, count)
				}
			}
		}
		k := check{verdict: Spread, counter: count, maxSkew: spread.MaxSkew, minDomains: spread.MinDomains}
		if spread.Labels.Matches(r.class.Labels) {
			k.self = 1
		}
		if spread.Soft {
			k.soft = r.prefer(spreadRank)
		}
		r.addCheck(k)
	}
}

func (c compiler) scope(r *rules, spread cluster.Spread) *scope {
	sc := &scope{key: c.topology.key(spread.TopologyKey)}
	for _, other := range r.class.Spreads {
		if other.Soft == spread.Soft {
			sc.needs = append(sc.needs, c.topology.key(other.TopologyKey))
		}
	}
	if spread.HonorAffinity {
		sc.selection = r.selection
	}
	// The scheduler scores a soft spread only over nodes that could take the pod.
	if spread.HonorTaints || spread.Soft {
		sc.taints = r.taints
	}
	key := scopeKey{sc.key, fmt.Sprint(sc.needs), sc.selection, sc.taints}
	if c.scopes[key] == nil {
		c.scopes[key], c.topology.scopes = sc, append(c.topology.scopes, sc)
	}
	return c.scopes[key]
}
