package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

const (
	// systemPodAge is how long a kube-system pod with no budget holds its node.
	systemPodAge = time.Hour
	// terminationSlack is how long after its grace period a pod is waited for.
	terminationSlack = 30 * time.Second
)

// evictor knows which pods may be made to leave, for drains and for taint
// violations alike. Most passes need little of it, so it works things out on demand.
type evictor struct {
	*pass
	budgets  map[*cluster.Class][]*budget
	families map[cluster.Owner]*family
	// molds has one host of each shape.
	molds []*fit.Mold
}

// family counts the pods of a workload that are not terminating.
type family struct{ pods, ready int }

func (e *evictor) familyOf(pod *cluster.Pod) *family {
	if e.families == nil {
		e.countFamilies()
	}
	if e.families[pod.Workload] == nil {
		e.families[pod.Workload] = &family{}
	}
	return e.families[pod.Workload]
}

func (e *evictor) countFamilies() {
	e.families = map[cluster.Owner]*family{}
	for group := range e.snapshot.Groups() {
		if group.Class.Daemon || group.Class.Terminating {
			continue
		}
		var f *family
		for i, pod := range group.Pods {
			if i == 0 || pod.Workload != group.Pods[i-1].Workload {
				f = e.familyOf(pod)
			}
			f.pods++
			if pod.Ready && !e.asked(pod) {
				f.ready++
			}
		}
	}
}

// wanted returns how many replicas a pod's workload is meant to have.
func (e *evictor) wanted(pod *cluster.Pod) int {
	if replicas, known := e.snapshot.Replicas[pod.Workload]; known {
		return replicas
	}
	return max(e.snapshot.Replicas[pod.Owner], e.familyOf(pod).pods)
}

// single reports whether moving the pod is an outage of its workload.
func (e *evictor) single(pod *cluster.Pod) bool { return e.wanted(pod) <= 1 }

// lastReady reports whether the pod's workload is meant to have other replicas, and none is Ready.
func (e *evictor) lastReady(pod *cluster.Pod) bool {
	return pod.Ready && e.familyOf(pod).ready <= 1 && !e.single(pod)
}

// owed reports whether a terminating pod's successor has yet to be created.
func (e *evictor) owed(pod *cluster.Pod) bool {
	return e.familyOf(pod).pods < e.snapshot.Replicas[pod.Workload]
}

func (p *pass) expendable(class *cluster.Class) bool {
	return class.Priority < p.cfg.PodPriorityThreshold
}

// lingers reports whether a pod should have been gone a while ago.
func (p *pass) lingers(pod *cluster.Pod) bool {
	return pod.Terminating() && p.now.Sub(pod.Deadline) > terminationSlack
}

// maxGrace is never zero, which would delete a pod without waiting for it to stop.
func (p *pass) maxGrace() time.Duration {
	return time.Duration(max(p.cfg.MaxPodGracePeriod, 1)) * time.Second
}

// takesLong reports whether a terminating pod has more time left than a drain grants.
func (p *pass) takesLong(pod *cluster.Pod) bool {
	return pod.Deadline.Sub(p.now)-terminationSlack > p.maxGrace()
}

// blocker returns why some pod keeps its node from being drained, if one does.
func (e *evictor) blocker(node *cluster.Node) Stay {
	for _, group := range node.Groups {
		class := group.Class
		if class.Daemon {
			continue
		}
		if class.Terminating {
			if i := slices.IndexFunc(group.Pods, e.takesLong); i >= 0 {
				return Stay{StayPodBlocks, group.Pods[i].String() + " is shutting down, and has long to do so"}
			}
			continue
		}
		if budgets := e.budgetsOf(class); len(budgets) > 1 {
			// The Eviction API refuses such a pod, whatever the budgets allow.
			return Stay{StayBudget, fmt.Sprintf("%s matches two disruption budgets, %s and %s", group.Pods[0], budgets[0], budgets[1])}
		}
		if e.expendable(class) {
			continue
		}
		for _, pod := range group.Pods {
			if why := e.whyImmovable(pod); why != "" {
				return Stay{StayPodBlocks, pod.String() + " " + why}
			}
		}
	}
	return Stay{}
}

// whyImmovable applies the stock autoscaler's rules, in its order.
func (e *evictor) whyImmovable(pod *cluster.Pod) string {
	switch {
	case pod.Class.Unmodelled != "":
		return pod.Class.Unmodelled
	case pod.Class.Volumes.Unresolved != "":
		return "may not run elsewhere: " + pod.Class.Volumes.Unresolved
	case e.orphaned(pod):
		return fmt.Sprintf("has lost its %s", pod.Owner.Kind)
	case pod.SafeToEvict == "true":
		return ""
	case pod.SafeToEvict == "on-completion":
		return "is annotated to run to completion"
	case pod.Owner.Kind == "":
		return "has no controller to bring it back"
	case !replicating(pod.Owner.Kind):
		return fmt.Sprintf("is controlled by a %s, which may not bring it back", pod.Owner.Kind)
	case pod.Namespace == metav1.NamespaceSystem && len(e.budgetsOf(pod.Class)) == 0 &&
		(pod.Created.IsZero() || e.now.Sub(pod.Created) < systemPodAge):
		return "is a young system pod with no disruption budget"
	case pod.SafeToEvict == "false":
		return "is annotated as not safe to evict"
	case pod.LocalData && e.cfg.SkipNodesWithLocalStorage:
		return "keeps data on its node"
	case ignoresClosing(pod.Class):
		return "tolerates the taints that close a node, so it could come straight back"
	}
	return ""
}

func ignoresClosing(class *cluster.Class) bool {
	tolerates := func(key string) bool {
		return class.Tolerations.Tolerate(corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	return tolerates(corev1.TaintNodeUnschedulable) && tolerates(DeletionTaint)
}

func replicating(kind string) bool {
	return kind == "ReplicaSet" || kind == "ReplicationController" || kind == "StatefulSet" || kind == "Job"
}

func (e *evictor) orphaned(pod *cluster.Pod) bool {
	if !e.snapshot.Complete || !replicating(pod.Owner.Kind) {
		return false
	}
	_, known := e.snapshot.Replicas[pod.Owner]
	return !known
}

// unsure reports whether the scheduler might take the pods to an architecture
// that they do not run on.
func (p *pass) unsure(d fit.Demand) bool { return d.Arch != 0 && d.Class().Selection.Arch == 0 }

// foreign reports whether the scheduler would put the pods on a node although
// they may not run on its architecture.
func (p *pass) foreign(d fit.Demand, m *fit.Mold) bool {
	other, assume := m.Node().Arch, p.cfg.Arch.Assume
	if other == 0 || d.Arch.Overlaps(other) || d.Class().Arch == 0 && assume.Overlaps(other) && assume.Overlaps(d.Arch) {
		return false
	}
	return p.sim.Demand(d.Class()).Suits(m) == fit.Fits
}

// mayStray reports whether some node is foreign to the pods.
func (e *evictor) mayStray(d fit.Demand) bool {
	if !e.unsure(d) {
		return false
	}
	if e.molds == nil {
		seen := map[string]bool{}
		for h := range fit.Host(len(e.byHost)) {
			if shape := e.sim.Node(h).Shape; !seen[shape] {
				seen[shape], e.molds = true, append(e.molds, e.sim.MoldOf(h))
			}
		}
	}
	for _, m := range e.molds {
		if e.foreign(d, m) {
			return true
		}
	}
	return false
}
