package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/archscaler/archscaler/cluster"
)

const (
	scaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	machineConfigPrefix         = "machineconfiguration.openshift.io/"
)

// whyKept returns why a node is not ours to remove, whatever runs on it.
func (p *pass) whyKept(m *member) Stay {
	switch {
	case !p.cfg.ScaleDown.Enabled || !m.pool.Options.ScaleDown:
		return Stay{StayDisabled, "by the config"}
	case m.node.Annotations[scaleDownDisabledAnnotation] == "true":
		return Stay{StayDisabled, "by the node's annotation"}
	case m.pool.Rolling:
		return Stay{StayPaused, "its pool is rolling out"}
	}
	return p.whyUntouchable(m)
}

// whyUntouchable returns why not even a pod may be evicted from a node.
func (p *pass) whyUntouchable(m *member) Stay {
	switch {
	case p.plan.Paused != "":
		return Stay{StayPaused, p.plan.Paused}
	case m.pool.frozen != "":
		return Stay{StayPaused, "its pool " + m.pool.frozen}
	case p.snapshot.Upgrading:
		return Stay{StayPaused, "the cluster is upgrading"}
	case slices.ContainsFunc(p.snapshot.Updating, func(s labels.Selector) bool { return s.Matches(labels.Set(m.node.Labels)) }):
		return Stay{StayPaused, "its MachineConfigPool is updating"}
	case isControlPlane(m.node):
		return Stay{Reason: StayControlPlane}
	case cordonedByOthers(m.node):
		return Stay{StayMaintenance, "someone else has cordoned it"}
	}
	if work := p.maintenanceOf(m.node, m); work != "" {
		return Stay{StayMaintenance, work}
	}
	return Stay{}
}

func isControlPlane(node *cluster.Node) bool {
	_, master := node.Labels["node-role.kubernetes.io/master"]
	_, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
	return master || controlPlane
}

func cordonedByOthers(node *cluster.Node) bool {
	return node.Spec.Unschedulable && !MarksOf(node.Node).draining()
}

// maintenanceOf says what someone else is doing to a node, or is empty. The
// member may be nil.
func (p *pass) maintenanceOf(node *cluster.Node, m *member) string {
	notes := node.Annotations
	if notes[machineConfigPrefix+"currentConfig"] != notes[machineConfigPrefix+"desiredConfig"] || notes[machineConfigPrefix+"state"] == "Working" {
		return "its machine config is being updated"
	}
	for _, taint := range node.Spec.Taints {
		if strings.Contains(taint.Key, "medik8s.io/") || taint.Key == "node.kubernetes.io/out-of-service" {
			return "it is being remediated"
		}
	}
	if m != nil && m.machine.Remediating {
		return "it is being remediated"
	}
	return ""
}

// whyUndrainable returns why a node's pods must not be evicted, wherever they
// would go.
func (p *pass) whyUndrainable(m *member) Stay {
	if stay := p.evictor.blocker(m.node); stay.Reason != "" {
		return stay
	}
	for _, group := range m.node.Groups {
		class := group.Class
		if class.Daemon || class.Terminating || p.expendable(class) || class.Selection.Arch != 0 || m.state == NotReady {
			continue
		}
		if p.evictor.mayStray(p.expander.DemandToMove(class, m.host)) {
			return Stay{StayArchitecture, group.Pods[0].String() + " selects no architecture, and a node where it may not run could take it"}
		}
	}
	return Stay{}
}

// belowMinimum returns which minimum the departure of these members would break.
func (p *pass) belowMinimum(members []*member) Stay {
	after := p.totals
	after.GPUs = maps.Clone(after.GPUs)
	for i, m := range members {
		going := 1
		for _, earlier := range members[:i] {
			if earlier.pool == m.pool {
				going++
			}
		}
		if m.pool.staying-going < m.pool.Bounds.Min {
			return Stay{StayAtMinimum, fmt.Sprintf("its pool's minimum is %d", m.pool.Bounds.Min)}
		}
		after.Count(m.node.Labels, capacityOf(m.node), -1)
	}
	if key := p.cfg.ResourceLimits.Undercut(p.totals, after); key != "" {
		return Stay{StayAtMinimum, key}
	}
	return Stay{}
}
