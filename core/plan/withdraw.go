package plan

import (
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/nodepools"
)

// Withdraw returns the next actions that take our marks off the nodes and pools
// of a snapshot, managed or not. There are none once no mark is left.
func Withdraw(snapshot *cluster.Snapshot) Actions {
	p := &pass{snapshot: snapshot}
	p.keepTheRest()
	machines, links := map[*cluster.Node]nodepools.Machine{}, linksOf(snapshot)
	for _, pool := range snapshot.Pools {
		for i := range pool.Machines {
			machines[links.nodeOf(&pool.Machines[i])] = pool.Machines[i]
		}
	}
	for _, node := range snapshot.Nodes {
		machine, have := machines[node], MarksOf(node.Node)
		var want Marks
		if have.Reason == "" {
			want = Marks{CandidateSince: have.CandidateSince, DrainingSince: have.DrainingSince}
		}
		// A node stays closed until its machine is sure to stay.
		if want == have || machine.Marked {
			continue
		}
		want.KeepCordon = machine.Phase == nodepools.Deleting || machine.Remediating || p.maintenanceOf(node, nil) != ""
		p.actions.Marks = append(p.actions.Marks, Marking{node.Node, want})
	}
	return p.actions
}
