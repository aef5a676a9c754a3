package plan_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/core/plan"
	. "github.com/archscaler/archscaler/core/plan/internal/plantest"
)

func wantEvents(t *testing.T, c *Cluster, want ...string) {
	t.Helper()
	var got []string
	for _, event := range c.Events {
		if event.Warning {
			got = append(got, event.Reason)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("events: %q, want %q", got, want)
	}
}

func wantSize(t *testing.T, pool *Pool, want int) {
	t.Helper()
	if pool.Size() != want {
		t.Fatalf("%s has %d replicas, want %d", pool.Name, pool.Size(), want)
	}
}

// cheapAndDear has pods that each need a node, of either pool.
func cheapAndDear(t *testing.T, pods int) (c *Cluster, arm *Pool) {
	c = New(t)
	c.Configure("scaleDown: {enabled: false}")
	c.Pods("web", pods, "3", "1Gi", AnyArch)
	arm = c.Pool("arm", "m7g.xlarge")
	c.Pool("amd", "m6i.xlarge")
	return c, arm
}

func TestOutOfStock(t *testing.T) {
	for name, fail := range map[string]func(*Machine){"stuck": (*Machine).RunOutOfStock, "failed": func(m *Machine) { m.Fail("") }} {
		t.Run(name, func(t *testing.T) {
			c, arm := cheapAndDear(t, 3)
			c.WantStep("arm+3")
			c.Pool("twin", "m7g.xlarge").Label("team", "b")
			lucky := arm.Machines[1]
			fail(arm.Machines[0])
			fail(arm.Machines[2])
			c.WantStep("amd+2")
			if !slices.Equal(arm.Machines, []*Machine{lucky}) {
				t.Errorf("%d machines are left", len(arm.Machines))
			}
			c.Restart()
			c.Pool("elsewhere", "m7g.xlarge").Zone("b").Bounds(0, 1)
			c.Pods("more", 2, "3", "1Gi", AnyArch)
			c.WantStep("amd+1 elsewhere+1")
			wantEvents(t, c, plan.EventFailedToScaleUp, plan.EventFailedToScaleUp)
		})
	}
}

func TestBackoffDoublesAndProbesWithOneMachine(t *testing.T) {
	c := New(t)
	arm := c.Pool("arm", "m7g.xlarge")
	c.Pods("web", 3, "3", "1Gi")
	c.WantStep("arm+3")
	for _, minutes := range []time.Duration{5, 10, 20, 30, 30} {
		for _, m := range arm.Machines {
			m.RunOutOfStock()
		}
		p, _ := c.WantStep("")
		wantReasons(t, "unschedulable", p.Unschedulable, "backing off")
		wantSize(t, arm, 0)
		c.Advance(minutes*time.Minute - time.Second)
		c.Restart()
		c.WantStep("")
		c.Advance(time.Second)
		c.WantStep("arm+1")
		c.WantStep("")
	}
	arm.Start()
	c.WantStep("arm+2")
}

func TestAFailedMachineAtTheMinimumStrikesOnce(t *testing.T) {
	c, arm := cheapAndDear(t, 1)
	arm.Bounds(1, 10).Launch("broken").Fail("")
	c.WantStep("amd+1")
	c.Advance(10 * time.Minute)
	c.WantStep("")
	wantSize(t, arm, 1)
	wantEvents(t, c, plan.EventFailedToScaleUp)
}

func TestMaxNodeProvisionTimeEndsEveryWait(t *testing.T) {
	for name, stall := range map[string]func(*Pool){
		"no machine": func(p *Pool) { p.Resize(0); *p.Spec.Replicas = 1 },
		"no node":    func(*Pool) {},
		"not ready":  func(p *Pool) { p.Machines[0].Register() },
		"startup taint": func(p *Pool) {
			p.Machines[0].Start().Spec.Taints = []corev1.Taint{NoSchedule("startup-taint.cluster-autoscaler.kubernetes.io/cni")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, arm := cheapAndDear(t, 1)
			c.WantStep("arm+1")
			stall(arm)
			c.WantStep("")
			c.Advance(15*time.Minute - time.Second)
			c.WantStep("")
			c.Advance(time.Second)
			c.WantStep("amd+1")
			c.WantStep("")
			wantEvents(t, c, plan.EventScaleUpTimedOut)
		})
	}
}

func TestAGPUNodeGetsTimeToAdvertise(t *testing.T) {
	c := New(t)
	pool := c.Pool("gpu", "g4dn.xlarge")
	c.Pods("train", 1, "1", "1Gi", Request(GPU, "1"))
	c.WantStep("gpu+1")
	delete(pool.Machines[0].Start().Status.Allocatable, GPU)
	c.Advance(14 * time.Minute)
	c.WantStep("")
	c.Advance(time.Minute)
	c.WantStep("")
	wantEvents(t, c, plan.EventScaleUpTimedOut, plan.EventNodeMisfit)
	c.Advance(30 * time.Minute)
	c.WantStep("gpu+1")
}

func TestAStartupTaintIsNotInTheTemplate(t *testing.T) {
	c := New(t)
	pool := c.Pool("amd", "m6i.xlarge").Taint("startup-taint.cluster-autoscaler.kubernetes.io/cni")
	c.Pods("web", 1, "3", "1Gi")
	c.WantStep("amd+1")
	pool.Start()
	c.Advance(2 * time.Minute)
	if p, _ := c.WantStep(""); p.Nodes[0].State != plan.Booting {
		t.Errorf("the node is %s", p.Nodes[0].State)
	}
	c.Pods("more", 1, "3", "1Gi")
	c.WantStep("amd+1")
}

func TestReplicasThatAreSetBack(t *testing.T) {
	c := New(t)
	pool := c.Pool("amd", "m6i.xlarge")
	c.Pods("web", 3, "3", "1Gi")
	purchases := 0
	for range 60 {
		_, actions := c.Step()
		purchases += len(actions.Resizes)
		pool.Resize(0)
		c.Advance(time.Minute)
		c.Restart()
	}
	if purchases != 4 {
		t.Errorf("%d purchases in an hour, want 4", purchases)
	}
	wantEvents(t, c, slices.Repeat([]string{plan.EventReplicasReset}, 4)...)
}

func TestARefusedResizeGivesOtherPoolsTheirTurn(t *testing.T) {
	c, _ := cheapAndDear(t, 1)
	_, actions, memory := plan.Step(c.Snapshot(), c.Config, c.Memory, c.Now)
	c.Memory = memory.Refused(actions.Resizes[0], errors.New("denied"))
	c.WantStep("amd+1")
	wantEvents(t, c, plan.EventFailedToScaleUp)
}

func TestLearnsFromNodesAndRemembers(t *testing.T) {
	c := New(t)
	c.Configure("scaleDown: {enabled: false}")
	small := c.Pool("small", "m6i.xlarge")
	c.Pool("large", "m6i.2xlarge")
	node := small.Node("first")
	node.Status.Allocatable[corev1.ResourceCPU], node.Labels["feature"] = resource.MustParse("3900m"), "avx512"
	c.WantStep("")
	small.Resize(0)
	c.WantStep("")
	c.Restart()
	c.Pods("web", 1, "3800m", "1Gi", Select("feature", "avx512"))
	c.WantStep("small+1")

	small.Type("m6a.xlarge").Resize(0)
	c.Advance(time.Hour)
	p, _ := c.WantStep("")
	wantReasons(t, "unschedulable", p.Unschedulable, "selector")
}

func TestAMisfitNeverCausesEndlessPurchases(t *testing.T) {
	for name, spoil := range map[string]func(*corev1.Node){
		"less memory":  func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("10Gi") },
		"a taint":      func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{NoSchedule("added-by-an-operator")} },
		"other label":  func(n *corev1.Node) { n.Labels["team"] = "b" },
		"a lost label": func(n *corev1.Node) { delete(n.Labels, "team") },
		"a cordon":     func(n *corev1.Node) { n.Spec.Unschedulable = true },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t)
			pool := c.Pool("amd", "m6i.xlarge").Label("team", "a")
			c.Pods("web", 1, "1", "13Gi", Select("team", "a"))
			purchases := 0
			for range 50 {
				_, actions := c.Step()
				purchases += len(actions.Resizes)
				c.Advance(30 * time.Second)
				for _, m := range pool.Machines {
					if m.Node == nil {
						spoil(m.Register())
					} else {
						m.Start()
					}
				}
			}
			if purchases != 1 {
				t.Errorf("%d purchases in 25 minutes, want 1", purchases)
			}
		})
	}
}

func TestAPassingTaintBarsNoPool(t *testing.T) {
	c := New(t)
	pool := c.Pool("amd", "m6i.xlarge")
	pods := c.Pods("web", 2, "3", "1Gi")
	c.Delete(pods[1])
	c.WantStep("amd+1")
	node := pool.Machines[0].Start()
	node.Spec.Taints = []corev1.Taint{NoSchedule("unknown-startup-taint")}
	c.WantStep("")
	wantEvents(t, c, plan.EventNodeMisfit)

	c.Advance(2 * time.Minute)
	c.WantStep("")
	node.Spec.Taints = nil
	pods[:1].On(node)
	c.Add(pods[1])
	c.WantStep("amd+1")
}

func TestPauses(t *testing.T) {
	stockLease := func(c *Cluster, age time.Duration) {
		c.Add(&coordinationv1.Lease{ObjectMeta: c.Meta(PoolNamespace, "cluster-autoscaler"), Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("stock"), RenewTime: &metav1.MicroTime{Time: c.Now.Add(-age)}, LeaseDurationSeconds: new(int32(137)),
		}})
	}
	const stockMax = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"
	down := func(nodes int) func(*Cluster, *Pool) {
		return func(c *Cluster, _ *Pool) {
			pool := c.Pool("other", "m6i.large")
			for i := range nodes {
				c.SetReady(pool.Node(strings.Repeat("n", i+1)), false)
			}
		}
	}
	for name, tc := range map[string]struct {
		edit         func(c *Cluster, arm *Pool)
		buys, reason string
	}{
		"annotation":      {func(_ *Cluster, arm *Pool) { arm.Annotate("archscaler.io/paused", "true") }, "amd+1", "annotation"},
		"Cluster API":     {func(_ *Cluster, arm *Pool) { arm.Spec.AuthoritativeAPI = "ClusterAPI" }, "amd+1", "Cluster API"},
		"stock active":    {func(c *Cluster, arm *Pool) { arm.Annotate(stockMax, "5"); stockLease(c, time.Minute) }, "amd+1", "stock"},
		"stock gone":      {func(c *Cluster, arm *Pool) { arm.Annotate(stockMax, "5"); stockLease(c, time.Hour) }, "arm+1", ""},
		"only our bounds": {func(c *Cluster, _ *Pool) { stockLease(c, 0) }, "arm+1", ""},
		"few unready":     {down(3), "arm+1", ""},
		"many unready":    {down(4), "", "4 of 4 nodes are unready"},
	} {
		t.Run(name, func(t *testing.T) {
			c, arm := cheapAndDear(t, 1)
			tc.edit(c, arm)
			p, _ := c.WantStep(tc.buys)
			if shown := p.Paused + p.Pools[1].Paused; !strings.Contains(shown, tc.reason) || tc.reason == "" && shown != "" {
				t.Errorf("the reason is %q, want %q", shown, tc.reason)
			}
		})
	}
}
