package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// queue is the pods that need a place.
type queue struct {
	// due pods may cause a purchase. Early ones only take free room: they are
	// too young, or the scheduler has yet to try them.
	due, early []expander.Request
}

// triage sorts the pending pods by what may be done for them.
func (p *pass) triage() queue {
	var q queue
	t := triager{pass: p, ordered: map[string]*order{}}
	for _, o := range p.orders {
		if o.Node != "" {
			t.ordered[o.Node] = o
		}
	}
	for _, group := range p.snapshot.Pending {
		t.sortGroup(group, &q)
	}
	t.pinNominees(&q)
	for _, group := range p.headroom {
		q.due = append(q.due, expander.Request{Demand: p.expander.Demand(group.Class), Pods: group.Pods})
	}
	if p.live {
		p.gathering = p.gather(t.waiting)
	}
	return q
}

type triager struct {
	*pass
	ordered map[string]*order // by node
	// nominees carry a nomination of ours.
	nominees []*cluster.Pod
	waiting  crowd
}

func (t *triager) sortGroup(group cluster.Group, q *queue) {
	class := group.Class
	if class.Priority < t.cfg.PodPriorityThreshold {
		t.plan.Deferred = appendUnplaced(t.plan.Deferred, group.Pods,
			fmt.Sprintf("is expendable: its priority is below %d", t.cfg.PodPriorityThreshold))
		return
	}
	obstacle := class.Unmodelled
	if t.snapshot.Complete {
		obstacle = cmp.Or(obstacle, class.Volumes.Unresolved)
	}
	due := make([]*cluster.Pod, 0, len(group.Pods))
	var early []*cluster.Pod
	for _, pod := range group.Pods {
		switch {
		case pod.Gated:
			t.postpone(pod, "has a scheduling gate")
		case pod.Nominated != "" && t.takeNominee(pod):
		case obstacle != "":
			t.plan.Unschedulable = append(t.plan.Unschedulable, Unplaced{pod, obstacle})
		case class.Inspecting:
			t.postpone(pod, "waits for its images to be inspected")
		case t.live && !pod.Unschedulable || t.tooYoung(pod):
			early = append(early, pod)
		default:
			due = append(due, pod)
			t.waiting.add(pod)
		}
	}
	if len(due)+len(early) == 0 {
		return
	}
	demand := t.expander.Demand(class)
	if len(due) > 0 {
		q.due = append(q.due, expander.Request{Demand: demand, Pods: due})
	}
	if len(early) > 0 {
		q.early = append(q.early, expander.Request{Demand: demand, Pods: early})
	}
}

func appendUnplaced(list []Unplaced, pods []*cluster.Pod, reason string) []Unplaced {
	for _, pod := range pods {
		list = append(list, Unplaced{pod, reason})
	}
	return list
}

func (p *pass) postpone(pod *cluster.Pod, reason string) {
	p.plan.Deferred = append(p.plan.Deferred, Unplaced{pod, reason})
}

func (p *pass) tooYoung(pod *cluster.Pod) bool {
	delay := max(p.cfg.ScaleUp.NewPodScaleUpDelay.Duration, pod.ScaleUpDelay)
	return delay > 0 && !p.elapsed(pod.Created, delay)
}

// takeNominee reports whether a pod's nomination settles its place. One that
// names a node of our orders is ours, unless pods are being preempted there.
func (t *triager) takeNominee(pod *cluster.Pod) bool {
	node := t.snapshot.Node(pod.Nominated)
	victim := func(g cluster.Group) bool { return g.Class.Terminating && g.Class.Priority < pod.Class.Priority }
	if o := t.ordered[pod.Nominated]; o != nil && (node == nil || !slices.ContainsFunc(node.Groups, victim)) {
		o.nominees, t.nominees = append(o.nominees, pod), append(t.nominees, pod)
		return true
	}
	if node == nil && t.snapshot.Complete {
		return false
	}
	t.postpone(pod, fmt.Sprintf("is preempting other pods on %s", pod.Nominated))
	if node != nil {
		t.pin(pod, t.hostOf(node), t.sim.Demand(pod.Class))
	}
	return true
}

func (p *pass) hostOf(node *cluster.Node) fit.Host {
	if m := p.byNode[node.Name]; m != nil {
		return m.host
	}
	// The nodes outside our pools come first, by name.
	outside := slices.IndexFunc(p.byHost, func(m *member) bool { return m != nil })
	if outside < 0 {
		outside = len(p.byHost)
	}
	return fit.Host(sort.Search(outside, func(h int) bool { return p.sim.Node(fit.Host(h)).Name >= node.Name }))
}

func (p *pass) pin(pod *cluster.Pod, h fit.Host, d fit.Demand) {
	p.sim.Place(d, h, 1)
	p.settle(expander.Outcome{Placed: []expander.Placement{{Request: expander.Request{Demand: d, Pods: []*cluster.Pod{pod}}, Host: h}}})
}

// pinNominees keeps our nominees where they are nominated for as long as they
// fit. The others are planned again.
func (t *triager) pinNominees(q *queue) {
	left := t.nominees
	for _, pod := range left {
		t.waiting.add(pod)
	}
	// A spread lets pods in only zone by zone, so go round until none moves.
	for before := len(left) + 1; len(left) < before; {
		before = len(left)
		left = slices.DeleteFunc(left, func(pod *cluster.Pod) bool {
			o, d := t.ordered[pod.Nominated], t.sim.Demand(pod.Class)
			if !o.alive() || t.verdictOnNominee(d, o) != fit.Fits {
				return false
			}
			t.pin(pod, o.member.host, d)
			return true
		})
	}
	for _, group := range cluster.GroupPods(left) {
		q.due = append(q.due, expander.Request{Demand: t.expander.Demand(group.Class), Pods: group.Pods})
	}
}

// verdictOnNominee leaves out zone rules, which only hold for a batch as a whole,
// until the scheduler has had its go.
func (t *triager) verdictOnNominee(d fit.Demand, o *order) fit.Verdict {
	if o.ReleasedAt.IsZero() || !t.elapsed(t.lastLanding(o), 2*quietTime) {
		return t.sim.CheckHost(d, o.member.host)
	}
	return t.sim.Check(d, o.member.host)
}

// crowd sums up the unschedulable pods, so that a change among them shows.
type crowd struct {
	count  int
	newest time.Time
}

func (c *crowd) add(pod *cluster.Pod) {
	c.count++
	if pod.Created.After(c.newest) {
		c.newest = pod.Created
	}
}

// window is the time in which pods are gathered for one purchase.
type window struct {
	crowd                   crowd
	opened, changed, shrank time.Time
}

// gather reports whether buying should wait, because pods are still arriving or
// the scheduler is still binding them.
func (p *pass) gather(waiting crowd) bool {
	w, limits := &p.memory.passing.window, p.cfg.ScaleUp.BatchWindow
	if waiting.count < w.crowd.count {
		w.shrank = p.now
	}
	if waiting != w.crowd {
		w.crowd, w.opened, w.changed = waiting, cmp.Or(w.opened, p.now), p.now
	}
	if waiting.count == 0 || w.opened.IsZero() || p.elapsed(w.changed, limits.Quiet.Duration) || p.elapsed(w.opened, limits.Max.Duration) {
		w.opened = time.Time{}
	}
	return !w.opened.IsZero()
}
