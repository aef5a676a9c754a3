package plan

import (
	"fmt"
	"slices"

	"github.com/archscaler/archscaler/cluster"
)

// budget is a disruption budget during one pass.
type budget struct {
	*cluster.Budget
	cluster.Allowance
	// planned counts the disruptions that the whole plan takes, and spent those
	// of this step's evictions.
	planned, spent int
}

func (e *evictor) budgetsOf(class *cluster.Class) []*budget {
	if e.budgets == nil {
		e.matchBudgets()
	}
	return e.budgets[class]
}

func (e *evictor) matchBudgets() {
	e.budgets = map[*cluster.Class][]*budget{}
	var uncounted []*budget
	for _, declared := range e.snapshot.Budgets {
		b := &budget{Budget: declared}
		if declared.Status != nil {
			b.Allowance = *declared.Status
		} else if !e.live { // else the API server refuses evictions until there is a status
			uncounted = append(uncounted, b)
		}
		for _, class := range e.sim.Index().Select(declared.PodSelector) {
			e.budgets[class] = append(e.budgets[class], b)
		}
	}
	if len(uncounted) > 0 {
		e.countBudgets(uncounted)
	}
}

// countBudgets does the disruption controller's work, for budgets from files.
func (e *evictor) countBudgets(budgets []*budget) {
	expected, healthy := map[*budget]int{}, map[*budget]int{}
	for group := range e.snapshot.Groups() {
		for _, b := range e.budgets[group.Class] {
			for _, pod := range group.Pods {
				if !pod.Terminating() {
					expected[b]++
				}
				if !pod.Terminating() && pod.Ready {
					healthy[b]++
				}
			}
		}
	}
	for _, b := range budgets {
		b.Allowance = b.Budget.Allowance(expected[b], healthy[b])
	}
}

// charged returns the budget that a pod's eviction draws on, or nil.
func (e *evictor) charged(pod *cluster.Pod) *budget {
	budgets := e.budgetsOf(pod.Class)
	if len(budgets) == 0 || !pod.Started || pod.Terminating() {
		return nil
	}
	b := budgets[0]
	if !pod.Ready && (b.AlwaysAllow || b.Healthy >= b.Desired && b.Desired > 0) {
		return nil
	}
	return b
}

// charges is what some evictions take from each budget.
type charges []charge

type charge struct {
	budget *budget
	pods   int
}

// chargesOf returns what the drains of these members would take.
func (e *evictor) chargesOf(members []*member) (all charges) {
	if len(e.snapshot.Budgets) == 0 {
		return nil
	}
	for _, m := range members {
		for _, group := range m.node.Groups {
			if len(e.budgetsOf(group.Class)) == 0 || !isWorkload(group) {
				continue
			}
			for _, pod := range group.Pods {
				all = all.with(e.charged(pod))
			}
		}
	}
	return all
}

// with adds one pod to the charge on a budget, which may be nil.
func (all charges) with(b *budget) charges {
	if b == nil {
		return all
	}
	i := slices.IndexFunc(all, func(c charge) bool { return c.budget == b })
	if i < 0 {
		return append(all, charge{b, 1})
	}
	all[i].pods++
	return all
}

// overdraft returns why the budgets do not allow these evictions on top of
// those that are planned. A controller can pace a drain, so there one departure
// may take more than a budget allows at once, as long as no other draws on it.
func (e *evictor) overdraft(all charges) Stay {
	for _, c := range all {
		b := c.budget
		alone := b.planned == 0 && b.Disruptions > 0
		switch {
		case b.planned+c.pods <= b.Disruptions || alone && e.live:
		case alone:
			return Stay{StayBudget, fmt.Sprintf("%s allows %d disruptions at once, not %d: the controller drains such a node pod by pod",
				b, b.Disruptions, c.pods)}
		default:
			return Stay{StayBudget, fmt.Sprintf("%s allows no more disruptions", b)}
		}
	}
	return Stay{}
}

func (all charges) book() {
	for _, c := range all {
		c.budget.planned += c.pods
	}
}
