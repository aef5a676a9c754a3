package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/expander"
)

// systemCriticalPriority is the least priority of the system's own pods.
const systemCriticalPriority = 2_000_000_000

// violation is a running pod to evict, as it does not tolerate its node.
type violation struct {
	pod  *cluster.Pod
	from *member
	// returns is set if a successor will need a place.
	returns bool
	demand  fit.Demand
}

// cycle is the time to which the descheduler's limits apply.
type cycle struct {
	began   time.Time
	evicted []*cluster.Pod
}

func (c *cycle) add(pod *cluster.Pod) { c.evicted = append(c.evicted, pod) }

// findViolations queues the successors of the pods that violate a taint, so
// that there is room before any is evicted.
func (p *pass) findViolations(q *queue) {
	options := p.cfg.Descheduler.RemovePodsViolatingNodeTaints
	if !options.Enabled {
		return
	}
	if c := &p.memory.passing.cycle; p.now.Sub(c.began) >= p.cfg.Descheduler.Interval.Duration {
		*c = cycle{began: p.now}
	}
	f := finder{pass: p, selector: labels.Everything(), perNode: map[string]int{}, perNamespace: map[string]int{}}
	if selector, err := metav1.LabelSelectorAsSelector(options.LabelSelector); err == nil && options.LabelSelector != nil {
		f.selector = selector
	}
	for _, pod := range p.memory.passing.cycle.evicted {
		f.count(pod)
	}
	for _, m := range p.members {
		if m.state == Ready && m.departure == nil && p.whyUntouchable(m).Reason == "" {
			f.search(m)
		}
	}
	var requests []expander.Request
	for _, v := range p.violations {
		if v.returns {
			p.sim.Take(v.demand, v.from.host, 1)
			requests = append(requests, expander.Request{Demand: v.demand, Pods: []*cluster.Pod{v.pod}})
		}
	}
	for _, request := range mergeRequests(requests) {
		f.closeDisliked(request.Demand.Class())
		q.due = append(q.due, request)
	}
}

type finder struct {
	*pass
	selector              labels.Selector
	perNode, perNamespace map[string]int
	total                 int
}

func (f *finder) count(pod *cluster.Pod) {
	f.perNode[pod.Node]++
	f.perNamespace[pod.Namespace]++
	f.total++
}

func (f *finder) withinLimits(pod *cluster.Pod) bool {
	under := func(count int, limit *int) bool { return limit == nil || count < *limit }
	limits := f.cfg.Descheduler
	return under(f.perNode[pod.Node], limits.MaxNoOfPodsToEvictPerNode) &&
		under(f.perNamespace[pod.Namespace], limits.MaxNoOfPodsToEvictPerNamespace) &&
		under(f.total, limits.MaxNoOfPodsToEvictTotal)
}

func (f *finder) search(m *member) {
	if !slices.ContainsFunc(m.node.Spec.Taints, f.counts) {
		return
	}
	for _, group := range m.node.Groups {
		class := group.Class
		// A daemon's controller would put it back despite a mere preference.
		violates := f.violates(class, m.node, corev1.TaintEffectNoSchedule) ||
			!class.Daemon && f.violates(class, m.node, corev1.TaintEffectPreferNoSchedule)
		if violates && !class.Terminating && len(f.evictor.budgetsOf(class)) <= 1 {
			f.searchGroup(m, group)
		}
	}
}

func (f *finder) searchGroup(m *member, group cluster.Group) {
	demand := f.expander.DemandToMove(group.Class, m.host)
	pods := slices.DeleteFunc(slices.Clone(group.Pods), func(pod *cluster.Pod) bool { return !f.selects(pod) || f.protected(pod) })
	// Pods that must stay take no share of the limits, or no other would get its turn.
	if i := slices.IndexFunc(pods, returns); i >= 0 {
		if why := f.whyNowhere(pods[i], demand, m); why != "" {
			f.warnOfViolator(pods[i], why)
			pods = slices.DeleteFunc(pods, returns)
		}
	}
	for _, pod := range pods {
		if f.admit(pod) {
			f.violations = append(f.violations, violation{pod, m, returns(pod), demand})
		}
	}
}

func returns(pod *cluster.Pod) bool { return pod.Owner.Kind != "" && !pod.Class.Daemon }

func (f *finder) violates(class *cluster.Class, node *cluster.Node, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect == effect && f.counts(t) && !class.Tolerations.Tolerate(t)
	})
}

// whyNowhere returns why we cannot vouch for a place for the pod's successor.
func (f *finder) whyNowhere(pod *cluster.Pod, d fit.Demand, from *member) string {
	if obstacle := cmp.Or(pod.Class.Unmodelled, pod.Class.Volumes.Unresolved); obstacle != "" {
		return obstacle
	}
	if f.evictor.mayStray(d) {
		return "it selects no architecture, and a node where it may not run could take it"
	}
	defer f.expander.Rollback(f.expander.Mark())
	f.sim.Take(d, from.host, 1)
	f.closeDisliked(pod.Class)
	outcome := f.expander.Place([]expander.Request{{Demand: d, Pods: []*cluster.Pod{pod}}}, expander.Terms{Buy: expander.AnyOffer, Rough: true})
	switch {
	case len(outcome.Left) > 0:
		return f.expander.Reason(d)
	case f.violates(pod.Class, f.sim.Node(outcome.Placed[0].Host), corev1.TaintEffectPreferNoSchedule):
		return "a new node would be tainted too"
	}
	return ""
}

// closeDisliked closes the nodes that admit the pods, but from which they would be evicted again.
func (f *finder) closeDisliked(class *cluster.Class) {
	if !f.cfg.Descheduler.RemovePodsViolatingNodeTaints.IncludePreferNoSchedule {
		return
	}
	for h := range fit.Host(f.sim.Hosts()) {
		if f.violates(class, f.sim.Node(h), corev1.TaintEffectPreferNoSchedule) {
			f.sim.Close(h)
		}
	}
}

// counts leaves out the taints of a node that is cordoned, starting, unwell or
// held by us: they say nothing against the pods that are there.
func (f *finder) counts(t corev1.Taint) bool {
	options := f.cfg.Descheduler.RemovePodsViolatingNodeTaints
	listed := func(list []string) bool {
		return slices.Contains(list, t.Key) || slices.Contains(list, t.Key+"="+t.Value)
	}
	hasEffect := t.Effect == corev1.TaintEffectNoSchedule || t.Effect == corev1.TaintEffectPreferNoSchedule && options.IncludePreferNoSchedule
	return hasEffect && !f.passingTaint(t) && !listed(options.ExcludedTaints) && (len(options.IncludedTaints) == 0 || listed(options.IncludedTaints))
}

func (f *finder) selects(pod *cluster.Pod) bool {
	namespaces := f.cfg.Descheduler.RemovePodsViolatingNodeTaints.Namespaces
	return namespaces.Selects(pod.Namespace) &&
		f.selector.Matches(labels.Set(pod.Labels))
}

// protected applies the descheduler's protections, and the stock autoscaler's
// annotation besides. The descheduler's own annotation lifts them.
func (f *finder) protected(pod *cluster.Pod) bool {
	if pod.Mirror || pod.DeschedulerEvict {
		return pod.Mirror
	}
	options, class := f.cfg.Descheduler, pod.Class
	return class.Daemon || pod.Owner.Kind == "" || f.evictor.orphaned(pod) ||
		pod.SafeToEvict == "false" || pod.SafeToEvict == "on-completion" ||
		class.Priority >= systemCriticalPriority ||
		options.PriorityThreshold != nil && class.Priority >= *options.PriorityThreshold ||
		pod.LocalVolumes && !options.EvictLocalStoragePods ||
		pod.Claims && options.IgnorePvcPods ||
		options.IgnorePodsWithoutPDB && len(f.evictor.budgetsOf(class)) == 0 ||
		options.MinReplicas > 1 && f.evictor.familyOf(pod).pods < options.MinReplicas ||
		options.MinPodAge.Duration > 0 && !f.elapsed(pod.Created, options.MinPodAge.Duration)
}

// admit takes a pod's share of the limits and of its budget.
func (f *finder) admit(pod *cluster.Pod) bool {
	if f.asked(pod) {
		return true
	}
	if !f.withinLimits(pod) {
		f.wakeAt(f.memory.passing.cycle.began.Add(f.cfg.Descheduler.Interval.Duration))
		return false
	}
	if b := f.evictor.charged(pod); b != nil {
		if b.planned >= b.Disruptions {
			return false
		}
		b.planned++
	}
	f.count(pod)
	return true
}

// spareViolators leaves running the pods whose successors would have no place.
func (p *pass) spareViolators(left expander.Request) {
	p.violations = slices.DeleteFunc(p.violations, func(v violation) bool {
		spared := slices.Contains(left.Pods, v.pod)
		if spared {
			p.sim.Place(v.demand, v.from.host, 1)
		}
		return spared
	})
	if !p.gathering {
		p.warnOfViolator(left.Pods[0], p.expander.Reason(left.Demand))
	}
}

func (p *pass) warnOfViolator(pod *cluster.Pod, why string) {
	p.warn("%s does not tolerate its node %s, but stays for want of another place: %s", pod, pod.Node, why)
}

func (p *pass) violators() []leaver {
	if len(p.violations) == 0 {
		return nil
	}
	to := map[*cluster.Pod]fit.Host{}
	for _, placement := range p.placed {
		for _, pod := range placement.Pods {
			if _, known := to[pod]; !known && isRunning(pod) {
				to[pod] = placement.Host
			}
		}
	}
	var leavers []leaver
	for _, v := range p.violations {
		l := leaver{v.pod, v.demand, v.from.host, noHost, TaintViolation}
		if v.returns {
			l.to = to[v.pod]
		}
		leavers = append(leavers, l)
	}
	return leavers
}
