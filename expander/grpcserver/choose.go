package grpcserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// tie is the share by which scores may differ through rounding alone.
const tie = 1e-9

// rank is an option's standing. Its fields are in the order in which they count.
type rank struct {
	// useless is set if none of the pods is known to run on the pool's
	// architecture. The autoscaler offers such options, knowing nothing of images.
	useless bool
	paused  bool
	tier    int
	// score is per unit of work placed, since options may place different pods.
	score float64
}

func (a rank) compare(b rank) int {
	return cmp.Or(falseFirst(a.useless, b.useless), falseFirst(a.paused, b.paused), cmp.Compare(b.tier, a.tier), cmp.Compare(a.score, b.score))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// choose returns all the options that tie for first, in the order given, and
// leaves the rest of the choice to the autoscaler. One option that cannot be
// ranked is an error: it may be the best.
func choose(r *request, terms *Terms) ([]option, error) {
	if terms == nil {
		return nil, errors.New("no version of the config is valid")
	}
	if len(r.options) == 0 {
		return nil, nil
	}
	ranks, err := terms.rank(r)
	if err != nil {
		return nil, err
	}
	bar := slices.MinFunc(ranks, rank.compare)
	bar.score *= 1 + tie
	var best []option
	for i, o := range r.options {
		if ranks[i].compare(bar) <= 0 {
			best = append(best, o)
		}
	}
	return best, nil
}

func (t *Terms) rank(r *request) ([]rank, error) {
	works, err := r.pods.decode(t.Arch)
	if err != nil {
		return nil, err
	}
	pools, err := t.poolsOf(r)
	if err != nil {
		return nil, err
	}
	ranks := make([]rank, len(r.options))
	for i, o := range r.options {
		pool := pools[i]
		var offered, placed float64
		for kind, count := range o.pods {
			size := works[kind].size * float64(count)
			offered += size
			if works[kind].arch.Overlaps(pool.Template.Arch) {
				placed += size
			}
		}
		if o.nodes <= 0 || offered == 0 {
			return nil, fmt.Errorf("option %q adds no node or places no pod", o.id)
		}
		cost := float64(o.nodes) * t.Expander.Score(pool, t.Arch)
		ranks[i] = rank{placed == 0, pool.Options.Paused, pool.Options.Priority, cost / cmp.Or(placed, offered)}
	}
	return ranks, nil
}
