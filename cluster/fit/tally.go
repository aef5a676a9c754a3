package fit

import "math"

// tally is a count for each domain of one key. Zones and the like are few, and
// counted in a list. Hosts are many, and most of them count nothing.
type tally struct {
	listed []int32
	byHost map[domain]int32 // holds no zeros
	// occupied is the number of domains whose count is not zero.
	occupied int
}

func (t *tally) at(d domain) int32 {
	if int(d) < len(t.listed) {
		return t.listed[d]
	}
	return t.byHost[d]
}

func (t *tally) add(key topologyKey, d domain, n int32) {
	before := t.at(d)
	if before == 0 {
		t.occupied++
	}
	if before+n == 0 {
		t.occupied--
	}
	switch {
	case key != hostKey:
		for int(d) >= len(t.listed) {
			t.listed = append(t.listed, 0)
		}
		t.listed[d] += n
	case before+n == 0:
		delete(t.byHost, d)
	case t.byHost == nil:
		t.byHost = map[domain]int32{d: n}
	default:
		t.byHost[d] = before + n
	}
}

// least returns the smallest count that is not zero.
func (t *tally) least() int32 {
	least := int32(math.MaxInt32)
	for _, count := range t.listed {
		if count != 0 {
			least = min(least, count)
		}
	}
	for _, count := range t.byHost {
		least = min(least, count)
	}
	return least
}
