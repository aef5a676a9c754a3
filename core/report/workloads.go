package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// workloadGroup is the pods of one workload that share a fate.
type workloadGroup struct {
	workload cluster.Owner
	reason   string
	pods     int
}

func (g workloadGroup) String() string {
	if g.pods == 1 {
		return g.workload.String()
	}
	return fmt.Sprintf("%s ×%d", g.workload, g.pods)
}

// groupUnplaced returns the largest groups first.
func groupUnplaced(pods []plan.Unplaced) []workloadGroup {
	var groups []workloadGroup
	at := map[workloadGroup]int{}
	for _, u := range pods {
		key := workloadGroup{workload: u.Pod.Workload, reason: u.Reason}
		if _, known := at[key]; !known {
			at[key], groups = len(groups), append(groups, key)
		}
		groups[at[key]].pods++
	}
	slices.SortStableFunc(groups, func(a, b workloadGroup) int {
		return cmp.Or(cmp.Compare(b.pods, a.pods), cluster.CompareOwners(a.workload, b.workload))
	})
	return groups
}

// nameWorkloads names the largest workloads among some pods.
func nameWorkloads(pods []*cluster.Pod) string {
	const shown = 2
	all := make([]plan.Unplaced, len(pods))
	for i, pod := range pods {
		all[i].Pod = pod
	}
	groups := groupUnplaced(all)
	var names []string
	for _, group := range head(groups, shown) {
		names = append(names, group.String())
	}
	if more := len(groups) - shown; more > 0 {
		names = append(names, fmt.Sprintf("+%d more", more))
	}
	return strings.Join(names, ", ")
}
