package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// settling is long enough for the scheduler to see that a node is closed.
const settling = 3 * time.Second

func TestADrainFromStartToEnd(t *testing.T) {
	s := newPair(t)
	pod := s.web(func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
	s.after(0, "candidate")
	s.Restart() // the taint keeps the time
	s.after(10*time.Minute-time.Second, "candidate")
	if actions := s.after(time.Second, "closed"); len(actions.Evictions) > 0 {
		t.Fatalf("evicted %s from a node that the scheduler may still think open", evictionsOf(actions))
	}
	s.Restart()
	if got := s.after(settling, "closed").Evictions; len(got) != 1 || got[0].Pod.UID != pod.UID || got[0].Grace != 10*time.Minute {
		t.Fatalf("got the evictions %v, want %s with the longest grace that the config allows", got, pod.Name)
	}

	s.Add(pod)
	terminate(pod, s.Now.Add(10*time.Minute))
	s.after(9*time.Minute, "closed")

	// As with a StatefulSet, the successor has the same name.
	pod.UID, pod.DeletionTimestamp, pod.Spec.NodeName = "successor", nil, s.spare.Name
	if actions := s.after(time.Second, "gone"); len(actions.Evictions) > 0 {
		t.Errorf("evicted the successor %s", evictionsOf(actions))
	}
	if first, second := s.after(0, "gone").Removed, s.after(0, "gone").Removed; len(first) != 1 || len(second) != 0 {
		t.Errorf("announced %v and then %v, want the removal once", first, second)
	}
}

func TestAPodThatNeverStopsIsWaitedForOnlySoLong(t *testing.T) {
	s := newPair(t)
	pod := s.web()
	s.close()
	terminate(pod, s.Now.Add(time.Minute))
	s.after(90*time.Second, "closed")
	s.after(time.Second, "gone")
}

func TestNoEvictionIsAForcedDeletion(t *testing.T) {
	s := newPair(t)
	s.Configure(noConsolidation + "maxPodGracePeriod: 0")
	s.web()
	s.close()
	if got := s.after(settling, "closed").Evictions; len(got) != 1 || got[0].Grace != time.Second {
		t.Errorf("got the evictions %v, want one with a second of grace", got)
	}
}

func TestTheWaitStartsAgainOnceANodeIsNeeded(t *testing.T) {
	s := newPair(t)
	s.after(0, "candidate")
	busy := s.Pods("busy", 1, "3", "1Gi").On(s.a)[0]
	s.after(9*time.Minute, "open")
	s.Delete(busy)
	s.after(time.Second, "candidate")
	s.after(9*time.Minute, "candidate")
	s.after(time.Minute, "closed")
}

func TestAPoolHasItsOwnWait(t *testing.T) {
	s := newPair(t)
	s.pool.Annotate("machine.openshift.io/autoscaling-options-scaledownunneededtime", "2m")
	s.after(0, "candidate")
	s.after(2*time.Minute, "closed")
}

func TestShrinkingPausesAfterAPurchase(t *testing.T) {
	s := newPair(t)
	s.Configure(noConsolidation + "scaleDown: {unneededTime: 0s}")
	big := s.Pool("big", "m6i.4xlarge")
	pods := s.Pods("big", 1, "12", "1Gi")
	s.WantStep("big+1")
	big.Start()
	pods.On(big.Machines[0].Node)
	s.Restart()
	s.after(9*time.Minute, "open")
	s.after(time.Minute, "closed")
}

func TestShrinkingPausesAfterARemoval(t *testing.T) {
	s := newPair(t)
	s.Configure(noConsolidation + "scaleDown: {unneededTime: 0s, delayAfterDelete: 5m}")
	s.after(0, "closed")
	next := s.pool.Node("next")
	s.after(settling, "gone")
	s.a = next
	s.after(4*time.Minute, "open")
	s.after(time.Minute, "closed")
}

func TestDrainsThatAreCalledOff(t *testing.T) {
	for want, change := range map[string]func(pair){
		"not safe to evict": func(s pair) {
			s.Pods("late", 1, "100m", "1Gi", plantest.Annotate(stockKey+"safe-to-evict", "false")).On(s.a)
		},
		"although it is closed": func(s pair) {
			s.Advance(settling)
			s.Pods("back", 1, "100m", "1Gi").On(s.a)[0].CreationTimestamp.Time = s.Now
		},
		"fits on no other node":           func(s pair) { s.Pods("other", 1, "3400m", "1Gi").On(s.spare) },
		"could not be evicted within 15m": func(s pair) { s.Advance(15 * time.Minute) },
		"uncordoned":                      func(s pair) { s.a.Spec.Unschedulable = false },
		"minimum is 2":                    func(s pair) { s.pool.Bounds(2, 10) },
		"by the config":                   func(s pair) { s.Configure("scaleDown: {enabled: false}") },
		"by the node's annotation":        func(s pair) { keepNode(s.a) },
	} {
		t.Run(want, func(t *testing.T) {
			s := newPair(t)
			s.web()
			s.close()
			change(s)
			actions := s.after(settling, "open")
			if e := actions.Events; len(actions.Evictions) > 0 || len(e) != 1 || e[0].Reason != plan.EventScaleDownFailed || !strings.Contains(e[0].Message, want) {
				t.Errorf("got the evictions %q and the events %v, want only an event with the cause", evictionsOf(actions), e)
			}
			s.after(2*time.Minute, "open")
		})
	}
}

func TestACordonStaysForAnUpdateThatBeganDuringTheDrain(t *testing.T) {
	s := newPair(t)
	s.web()
	s.close()
	s.a.Annotations["machineconfiguration.openshift.io/state"] = "Working"
	s.Step()
	if len(s.a.Spec.Taints) > 0 || !s.a.Spec.Unschedulable {
		t.Errorf("got %+v, want a cordon and no taint", s.a.Spec)
	}
}

func TestAnUnreadyNodeThatRecoversStays(t *testing.T) {
	s := newPair(t)
	s.web()
	s.SetReady(s.a, false)
	s.after(19*time.Minute, "open")
	s.after(time.Minute, "closed")
	s.SetReady(s.a, true)
	s.after(settling, "open")
}

func TestDeletionCanBeDelayed(t *testing.T) {
	s := newPair(t)
	s.a.Annotations["delay-deletion."+stockKey+"logs"] = ""
	s.close()
	s.after(settling, "closed")
	s.after(119*time.Second, "closed")
	s.after(time.Second, "gone")
}

func TestWhichDaemonsAreEvicted(t *testing.T) {
	for withWorkload, want := range map[bool]string{false: "true-0", true: "plain-0 true-0"} {
		s := newPair(t)
		for _, name := range []string{"plain", "true", "false"} {
			s.Pods(name, 1, "10m", "1Mi", controlledBy("DaemonSet"), plantest.Annotate(stockKey+"enable-ds-eviction", name)).On(s.a)
		}
		if withWorkload {
			s.web()
		}
		s.close()
		if withWorkload {
			s.after(settling, "closed")
		}
		if got := evictionsOf(plan.Actions{Evictions: s.after(settling, "gone").Deletions[0].Last}); got != want {
			t.Errorf("with a workload %t: evicted %q, want %q", withWorkload, got, want)
		}
	}
}

func TestABudgetPacesADrain(t *testing.T) {
	s := newPair(t)
	pods := s.Pods("web", 3, "100m", "1Gi").On(s.a)
	addBudget(s.Cluster, "web", 2)
	s.close()
	for range pods {
		got := s.after(settling, "closed").Evictions
		if len(got) != 1 {
			t.Fatalf("got the evictions %v, want one", got)
		}
		successor := pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.UID == got[0].Pod.UID })]
		successor.UID, successor.Spec.NodeName = successor.UID+"+", s.spare.Name
		crash(successor)
		s.Add(successor)
		if slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return p.Spec.NodeName == "a" }) {
			if early := evictionsOf(s.after(time.Minute, "closed")); early != "" {
				t.Fatalf("evicted %s before the last successor was Ready", early)
			}
		}
		plantest.Pods{successor}.On(s.spare)
	}
	s.after(time.Second, "gone")
}

func TestTheLastReadyReplicaIsNeverTaken(t *testing.T) {
	s := newPair(t)
	pods := s.Pods("web", 2, "100m", "1Gi").On(s.a, s.spare)
	crash(pods[1])
	s.after(0, "candidate")
	s.after(time.Hour, "candidate")

	pods[1:].On(s.spare)
	s.after(time.Second, "closed")
	crash(pods[1])
	if got := evictionsOf(s.after(time.Minute, "closed")); got != "" {
		t.Errorf("evicted %s", got)
	}
	pods[1:].On(s.spare)
	if got := evictionsOf(s.after(time.Second, "closed")); got != "web-0" {
		t.Errorf("evicted %q, want web-0", got)
	}
}

func TestAPodIsEvictedOnceWhenSeveralNodesDrain(t *testing.T) {
	s := newPair(t)
	s.Configure("consolidation: {enabled: false, maxDisruptedNodes: 2}")
	b := s.pool.Node("b")
	s.Pods("one", 1, "100m", "1Gi").On(s.a)
	s.Pods("two", 1, "100m", "1Gi").On(b)
	s.close()
	s.Restart()
	if got := evictionsOf(s.after(settling, "closed")); got != "one-0 two-0" {
		t.Errorf("evicted %q, want each pod once", got)
	}
}

func TestMaxDisruptedNodes(t *testing.T) {
	for _, test := range []struct {
		limit          string
		cordoned, want int
	}{{"10%", 0, 2}, {"1%", 0, 1}, {"5", 0, 5}, {"5", 2, 3}, {"10%", 2, 0}} {
		c := plantest.New(t)
		c.Configure("{scaleDown: {unneededTime: 0s}, consolidation: {maxDisruptedNodes: " + test.limit + "}}")
		pool := c.Pool("amd", "m6i.xlarge").Bounds(0, 30)
		for i := range 20 {
			pool.Node(fmt.Sprint("node-", i)).Spec.Unschedulable = i < test.cordoned
		}
		c.Step()
		p, _ := c.Step()
		closed := slices.DeleteFunc(plantest.All[*corev1.Node](c), func(n *corev1.Node) bool { return stageOf(c, n) != "closed" })
		if len(closed) != test.want || len(p.ScaleDown) != 20-test.cordoned {
			t.Errorf("%+v: closed %d nodes and listed %d", test, len(closed), len(p.ScaleDown))
		}
	}
}

func TestLeftoverTaintsAreLiftedInOnePass(t *testing.T) {
	for name, change := range map[string]func(*plantest.Cluster, *plantest.Pool){
		"at the minimum": func(_ *plantest.Cluster, p *plantest.Pool) { p.Bounds(30, 30) },
		"switched off":   func(c *plantest.Cluster, _ *plantest.Pool) { c.Configure("scaleDown: {enabled: false}") },
		"paused":         func(_ *plantest.Cluster, p *plantest.Pool) { p.Annotate("archscaler.io/paused", "true") },
		"unmanaged":      func(_ *plantest.Cluster, p *plantest.Pool) { clear(p.Annotations) },
	} {
		c := plantest.New(t)
		pool := c.Pool("amd", "m6i.xlarge").Bounds(0, 30)
		for i := range 30 {
			pool.Node(fmt.Sprint("node-", i))
		}
		c.Step()
		c.Advance(10 * time.Minute)
		c.Step()
		change(c, pool)
		if _, actions := c.Step(); len(actions.Marks) != 30 {
			t.Errorf("%s: changed %d nodes, want all 30", name, len(actions.Marks))
		}
		for _, node := range plantest.All[*corev1.Node](c) {
			if stage := stageOf(c, node); stage != "open" {
				t.Errorf("%s: %s is %s", name, node.Name, stage)
			}
		}
	}
}

func TestAStockAutoscalersTaintsAreLiftedOnlyInOurPools(t *testing.T) {
	s := newPair(t)
	theirs := s.Pool("theirs", "m6i.xlarge")
	clear(theirs.Annotations)
	other := theirs.Node("other")
	for _, node := range []*corev1.Node{s.spare, other} {
		node.Spec = corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{plantest.NoSchedule(plan.DeletionTaint)}}
	}
	s.Step()
	if ours, theirs := stageOf(s.Cluster, s.spare), stageOf(s.Cluster, other); ours != "open" || theirs != "closed" {
		t.Errorf("our node is %s and the other %s, want open and closed", ours, theirs)
	}
}
