package plan

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/cluster"
)

// A cluster settles in steps, and each may pick the node to which the last sent
// a pod. So a pod inherits the moves of the one that it succeeds, and after
// maxMoves it is left in peace until they are forgotten.
const (
	maxMoves    = 2
	movesMemory = time.Hour
	// clockSlack covers creation times, which are in whole seconds and from another clock.
	clockSlack = 2 * time.Second
)

type churn struct {
	moved map[types.UID]moves
	// unclaimed holds, by workload, the moves whose successors have yet to appear.
	unclaimed map[cluster.Owner]legacy
}

type moves struct {
	count int
	at    time.Time
}

// legacy is what some pods that were evicted together leave. Nobody can tell
// which successor is whose, so each gets the most.
type legacy struct {
	moves
	heirs int
}

func (c churn) clone() churn { return churn{cloneMap(c.moved), cloneMap(c.unclaimed)} }

func (c churn) evicted(pod *cluster.Pod, now time.Time) {
	l, pending := c.unclaimed[pod.Workload]
	if !pending {
		l.at = now
	}
	l.count, l.heirs = max(l.count, c.moved[pod.UID].count+1), l.heirs+1
	c.unclaimed[pod.Workload] = l
}

// traceMoves hands the moves of evicted pods to their successors.
func (p *pass) traceMoves() {
	c := p.memory.passing.churn
	maps.DeleteFunc(c.moved, func(_ types.UID, m moves) bool { return p.now.Sub(m.at) >= movesMemory })
	maps.DeleteFunc(c.unclaimed, func(_ cluster.Owner, l legacy) bool { return p.now.Sub(l.at) >= p.cfg.ScaleDown.MaxDrainTime.Duration })
	for group := range p.snapshot.Groups() {
		if len(c.unclaimed) == 0 {
			return
		}
		for _, pod := range group.Pods {
			l, pending := c.unclaimed[pod.Workload]
			if !pending || pod.Terminating() || pod.Created.Before(l.at.Add(-clockSlack)) || c.moved[pod.UID].count > 0 {
				continue
			}
			c.moved[pod.UID] = l.moves
			if l.heirs--; l.heirs == 0 {
				delete(c.unclaimed, pod.Workload)
			} else {
				c.unclaimed[pod.Workload] = l
			}
		}
	}
}

// wornOut returns why a node stays for the sake of a pod that has moved enough.
func (p *pass) wornOut(m *member) Stay {
	moved := p.memory.passing.churn.moved
	if len(moved) == 0 {
		return Stay{}
	}
	for pod := range cluster.Pods(m.node.Groups) {
		if moved[pod.UID].count >= maxMoves && !pod.Terminating() {
			return Stay{StayRecentlyMoved, fmt.Sprintf("%s has been moved %d times within the hour", pod, maxMoves)}
		}
	}
	return Stay{}
}
