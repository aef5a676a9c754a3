package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/core/plan"
	. "github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// growthCase is a cluster, and what its plan must say.
type growthCase struct {
	build func(*Cluster)
	buys  string
	// These are parts of the reason of every such pod, and of the only warning.
	// Where one is empty, there must be none.
	unschedulable, deferred, warning string
}

func runGrowthCases(t *testing.T, cases map[string]growthCase) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			c := New(t)
			tc.build(c)
			p := c.WantGrowth(tc.buys)
			wantReasons(t, "unschedulable", p.Unschedulable, tc.unschedulable)
			wantReasons(t, "deferred", p.Deferred, tc.deferred)
			if len(p.Warnings) != min(len(tc.warning), 1) || !strings.Contains(strings.Join(p.Warnings, ""), tc.warning) {
				t.Errorf("warnings: %q, want %q", p.Warnings, tc.warning)
			}
			if cost := p.HourlyCost; cost.LowerBound > cost.After {
				t.Errorf("the bound is above the cost: %+v", cost)
			}
		})
	}
}

func wantReasons(t *testing.T, list string, pods []plan.Unplaced, want string) {
	t.Helper()
	if (len(pods) == 0) != (want == "") || slices.ContainsFunc(pods, func(u plan.Unplaced) bool { return !strings.Contains(u.Reason, want) }) {
		t.Errorf("%s: %v, want %q", list, pods, want)
	}
}

func zonalPools(c *Cluster) (pools []*Pool) {
	for _, zone := range []string{"a", "b", "c"} {
		pools = append(pools, c.Pool(zone, "m6i.xlarge").Zone(zone))
	}
	return pools
}

func twoSizes(c *Cluster) {
	c.Pool("small", "m6i.xlarge")
	c.Pool("large", "m6i.2xlarge").Price(0.4)
}

func TestTemplates(t *testing.T) {
	runGrowthCases(t, map[string]growthCase{
		"the instance type tells the architecture": {buys: "arm+1", unschedulable: "architecture amd64", build: func(c *Cluster) {
			c.Pool("arm", "m7g.xlarge")
			c.Pods("a", 1, "1", "1Gi", Select(corev1.LabelArchStable, "arm64"))
			c.Pods("b", 1, "1", "1Gi", Select(corev1.LabelArchStable, "amd64"))
		}},
		"stale annotations": {buys: "edited+1", warning: "stale", build: func(c *Cluster) {
			c.Pool("edited", "m7g.2xlarge").Annotate("machine.openshift.io/vCPU", "4").Annotate("machine.openshift.io/memoryMb", "16384").
				Annotate("capacity.cluster-autoscaler.kubernetes.io/labels", "kubernetes.io/arch=amd64")
			c.Pods("web", 1, "7", "1Gi", Arch("arm64"))
		}},
		"a bound volume": {buys: "b+1", build: func(c *Cluster) {
			zonalPools(c)
			volume := &corev1.PersistentVolume{ObjectMeta: c.Meta("", "disk")}
			volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "topology.ebs.csi.aws.com/zone", Operator: "In", Values: []string{"us-east-1b"}}},
			}}}}
			c.Add(volume, &corev1.PersistentVolumeClaim{ObjectMeta: c.Meta(Namespace, "data"), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}})
			c.Pods("db", 1, "1", "1Gi", claiming("data"))
		}},
		"a missing claim": {unschedulable: "data", build: func(c *Cluster) { zonalPools(c); c.Pods("db", 1, "1", "1Gi", claiming("data")) }},
		"all the CPU":     {buys: "large+1", build: func(c *Cluster) { twoSizes(c); c.Pods("web", 1, "4", "1Gi") }},
		"all the memory":  {buys: "large+1", build: func(c *Cluster) { twoSizes(c); c.Pods("web", 1, "1", "15.5Gi") }},
		"too large":       {unschedulable: "needs 96 CPU; the largest amd64 pool offers 7.5", build: func(c *Cluster) { twoSizes(c); c.Pods("web", 1, "96", "1Gi") }},
		"daemons take their share": {buys: "large+1", build: func(c *Cluster) {
			twoSizes(c)
			c.DaemonSet("agent", "600m", "1Gi")
			c.Pods("web", 1, "3", "1Gi")
		}},
		"daemons of other nodes take none": {buys: "small+1", build: func(c *Cluster) {
			twoSizes(c)
			c.DaemonSet("agent", "600m", "1Gi", Arch("arm64"))
			c.Pods("web", 1, "3", "1Gi")
		}},
		"ephemeral storage": {buys: "roomy+1", build: func(c *Cluster) {
			c.Pool("plain", "m6a.xlarge")
			c.Pool("roomy", "m6i.xlarge").Disk(500)
			c.Pods("web", 1, "1", "1Gi", Request(corev1.ResourceEphemeralStorage, "200Gi"))
		}},
		"a tainted pool": {buys: "dear+1", build: func(c *Cluster) {
			c.Pool("cheap", "m6a.xlarge").Taint("dedicated")
			c.Pool("dear", "m6i.xlarge")
			c.Pods("web", 1, "1", "1Gi")
		}},
		"a node tainted by hand": {buys: "amd+1", build: func(c *Cluster) {
			node := c.Pool("amd", "m6i.xlarge").Bounds(1, 10).Node("old")
			node.Spec.Taints = append(node.Spec.Taints, NoSchedule("debugging"))
			c.Pods("web", 1, "1", "1Gi")
		}},
		"a bad bound": {buys: "good+1", warning: "MachineSet bad", build: func(c *Cluster) {
			c.Pool("bad", "m6a.xlarge").Annotate("archscaler.io/max-size", "ten")
			c.Pool("good", "m6i.xlarge")
			c.Pods("web", 1, "1", "1Gi")
		}},
		"a bad provider spec": {buys: "good+1", warning: "MachineSet bad", build: func(c *Cluster) {
			c.Pool("bad", "m6a.xlarge").Spec.Template.Spec.ProviderSpec.Value.Raw = []byte(`{"kind": "AWSMachineProviderConfig", "instanceType": 7}`)
			c.Pool("good", "m6i.xlarge")
			c.Pods("web", 1, "1", "1Gi")
		}},
		"no managed pool": {unschedulable: "no pool is managed", warning: "archscaler.io/max-size", build: func(c *Cluster) {
			c.Pool("amd", "m6i.xlarge").Annotations = nil
			c.Pods("web", 1, "1", "1Gi")
		}},
	})
}

func claiming(name string) Option {
	return func(p *corev1.Pod) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		p.Spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	}
}

func TestAnUnknownPriceIsAnEstimate(t *testing.T) {
	c := New(t)
	c.Pool("amd", "m6a.xlarge")
	c.Pool("intel", "m6i.xlarge")
	c.Pool("novel", "zz9.xlarge").Annotate("machine.openshift.io/vCPU", "4").Annotate("machine.openshift.io/memoryMb", "16384")
	c.Pods("web", 1, "1", "1Gi")
	if price := c.WantGrowth("amd+1").Pools[2].Price; !price.Estimate || price.Hourly <= 0 {
		t.Errorf("the unknown price is %+v", price)
	}
}

func TestPodsThatCauseNoPurchase(t *testing.T) {
	one := func(config string, options ...Option) func(*Cluster) {
		return func(c *Cluster) {
			c.Configure(config)
			c.Pool("amd", "m6i.xlarge")
			c.Pods("web", 1, "1", "1Gi", append(options, func(p *corev1.Pod) { p.CreationTimestamp = metav1.NewTime(c.Now.Add(-time.Minute)) })...)
		}
	}
	runGrowthCases(t, map[string]growthCase{
		"gated":                             {deferred: "gate", build: one("", func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}} })},
		"expendable":                        {deferred: "expendable", build: one("", Priority(-11))},
		"at the threshold":                  {buys: "amd+1", build: one("", Priority(-10))},
		"young":                             {deferred: "too new", build: one("scaleUp: {newPodScaleUpDelay: 2m}")},
		"old enough":                        {buys: "amd+1", build: one("scaleUp: {newPodScaleUpDelay: 1m}")},
		"asks for a delay":                  {deferred: "too new", build: one("", Annotate("cluster-autoscaler.kubernetes.io/pod-scale-up-delay", "2m"))},
		"other scheduler":                   {unschedulable: "volcano", build: one("", func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" })},
		"nominated for a node that is gone": {buys: "amd+1", build: one("", func(p *corev1.Pod) { p.Status.NominatedNodeName = "gone" })},
		"preempting": {deferred: "preempting", build: func(c *Cluster) {
			node := c.Pool("amd", "m6i.xlarge").Node("old")
			c.Pods("victim", 1, "3", "1Gi").On(node)[0].DeletionTimestamp = &metav1.Time{Time: c.Now.Add(time.Minute)}
			c.Pods("urgent", 1, "3", "1Gi", Priority(100))[0].Status.NominatedNodeName = node.Name
		}},
	})
}

func TestArchitectureAssumption(t *testing.T) {
	both := func(c *Cluster) (amd, arm *Pool) { return c.Pool("amd", "m6i.xlarge"), c.Pool("arm", "m7g.xlarge") }
	runGrowthCases(t, map[string]growthCase{
		"either goes to the cheaper": {buys: "arm+1", build: func(c *Cluster) { both(c); c.Pods("web", 1, "1", "1Gi", AnyArch) }},
		"unstated keeps to amd64":    {buys: "amd+1", warning: "nodes of arm", build: func(c *Cluster) { both(c); c.Pods("web", 2, "1", "1Gi") }},
		"a taint ends the warning": {buys: "amd+1", build: func(c *Cluster) {
			_, arm := both(c)
			arm.Taint("arm")
			c.Pods("web", 1, "1", "1Gi")
		}},
		"both are assumed": {buys: "arm+1", build: func(c *Cluster) {
			c.Configure("arch: {assume: [amd64, arm64]}")
			both(c)
			c.Pods("web", 1, "1", "1Gi")
		}},
		"no amd64 pool could ever hold it": {buys: "arm+1", build: func(c *Cluster) {
			c.Pool("amd", "m6i.large")
			c.Pool("arm", "m7g.xlarge")
			c.Pods("web", 1, "3", "1Gi")
		}},
		"a full amd64 pool still could": {buys: "amd+1", unschedulable: "maximum of 1", warning: "nodes of arm", build: func(c *Cluster) {
			amd, _ := both(c)
			amd.Bounds(0, 1)
			c.Pods("web", 2, "3", "1Gi")
		}},
		"performance": {buys: "amd+1", build: func(c *Cluster) {
			c.Configure("arch: {performance: {arm64: 0.7}}")
			both(c)
			c.Pods("web", 1, "1", "1Gi", AnyArch)
		}},
	})
}

func TestRanking(t *testing.T) {
	pair := func(config string, edit func(c *Cluster, dear *Pool)) func(*Cluster) {
		return func(c *Cluster) {
			c.Configure(config)
			c.Pool("cheap", "m6i.2xlarge").Price(0.1)
			if dear := c.Pool("dear", "m6i.xlarge"); edit != nil {
				edit(c, dear)
			}
			c.Pods("web", 2, "3", "1Gi", Apart(corev1.LabelHostname))
		}
	}
	priorities := func(text string) func(*Cluster, *Pool) {
		return func(c *Cluster, _ *Pool) { c.ConfigMap("cluster-autoscaler-priority-expander", "priorities", text) }
	}
	runGrowthCases(t, map[string]growthCase{
		"price":       {buys: "cheap+2", build: pair("", nil)},
		"utilization": {buys: "dear+2", build: pair("expander: {weights: {price: 0, utilization: 1}}", nil)},
		"pool weight": {buys: "dear+2", build: pair("pools: [{match: {name: dear}, weight: 3}]", nil)},
		"tier":        {buys: "dear+2", build: pair("pools: [{match: {name: dear}, priority: 1}]", nil)},
		"a full tier spills over": {buys: "cheap+1 dear+1", build: pair("", func(_ *Cluster, dear *Pool) {
			dear.Bounds(0, 1).Annotate("archscaler.io/priority", "1")
		})},
		"priority expander":        {buys: "dear+2", build: pair("", priorities("10: ['.*']\n50: ['.*dear.*']"))},
		"broken priority expander": {buys: "cheap+2", warning: "priority-expander", build: pair("", priorities("10: ['(']"))},
		"a mix beats either pool": {buys: "large+1 small+1", build: func(c *Cluster) {
			twoSizes(c)
			c.Pods("web", 10, "1", "1Gi")
		}},
		"equal pools are balanced": {buys: "b+2 c+2", build: func(c *Cluster) {
			a := zonalPools(c)[0]
			c.Pods("old", 2, "3", "1Gi").On(a.Node("a1"), a.Node("a2"))
			c.Pods("web", 4, "3", "1Gi")
		}},
	})
}

func TestTopology(t *testing.T) {
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	preferApart := func(p *corev1.Pod) {
		p.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: host, LabelSelector: App("web")}},
		}}
	}
	preferZone := func(name string) Option {
		return func(p *corev1.Pod) {
			term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zone, Operator: "In", Values: []string{name}}}}
			p.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: term}}}
		}
	}
	small := func(config string, replicas int, options ...Option) func(*Cluster) {
		return func(c *Cluster) {
			c.Configure(config)
			zonalPools(c)
			c.Pods("web", replicas, "100m", "128Mi", options...)
		}
	}
	const ignore = "expander: {preferences: ignore}"
	runGrowthCases(t, map[string]growthCase{
		"zone spread":                     {buys: "a+1 b+1 c+1", build: small("", 9, Spread(zone, corev1.DoNotSchedule))},
		"soft spread":                     {buys: "a+1 b+1 c+1", build: small("", 3, Spread(zone, corev1.ScheduleAnyway))},
		"soft spread ignored":             {buys: "a+1", build: small(ignore, 3, Spread(zone, corev1.ScheduleAnyway))},
		"soft anti-affinity":              {buys: "a+1 b+1 c+1", build: small("", 3, preferApart)},
		"soft anti-affinity ignored":      {buys: "a+1", build: small(ignore, 3, preferApart)},
		"soft anti-affinity gives way":    {buys: "a+1 b+1", build: small("resourceLimits: {maxNodesTotal: 2}", 3, preferApart)},
		"preferred zone":                  {buys: "c+1", build: small("", 3, preferZone("us-east-1c"))},
		"preferred zone that has no pool": {buys: "a+1", build: small("", 3, preferZone("us-east-1f"))},
		"zone anti-affinity":              {buys: "a+1 b+1 c+1", unschedulable: "anti-affinity", build: small("", 4, Apart(zone))},
		"affinity to itself":              {buys: "a+1", build: small("", 4, Beside("web", host))},
		"affinity to nobody":              {unschedulable: "affinity", build: small("", 1, Beside("db", host))},
		"booting nodes count": {buys: "amd+2", build: func(c *Cluster) {
			*c.Pool("amd", "m6i.xlarge").Resize(2).Spec.Replicas = 3 // the third has no machine yet
			c.Pods("web", 5, "100m", "128Mi", Apart(host))
		}},
		"zone affinity to a running pod": {buys: "b+1", build: func(c *Cluster) {
			c.Pods("db", 1, "3", "1Gi").On(zonalPools(c)[1].Node("b1"))
			c.Pods("web", 1, "3", "1Gi", Beside("db", zone))
		}},
		"zone affinity to a pending pod": {buys: "c+2", build: func(c *Cluster) {
			zonalPools(c)
			c.Pods("db", 1, "3", "1Gi", Select(zone, "us-east-1c"))
			c.Pods("web", 1, "3", "1Gi", Beside("db", zone))
		}},
		"host affinity to a pending pod": {buys: "large+1", build: func(c *Cluster) {
			twoSizes(c)
			c.Pods("db", 1, "3", "1Gi")
			c.Pods("web", 1, "3", "1Gi", Beside("db", host))
		}},
		"spread around a full pool": {buys: "a+2 b+2 c+1", unschedulable: " ", build: func(c *Cluster) {
			zonalPools(c)[2].Bounds(0, 1)
			c.Pods("web", 9, "3", "1Gi", Spread(zone, corev1.DoNotSchedule))
		}},
	})
}

func TestReplicasLandApartWhereThatIsFree(t *testing.T) {
	c := New(t)
	c.Pool("amd", "m6i.xlarge")
	c.Pods("api", 2, "1500m", "1Gi")
	c.Pods("web", 2, "1500m", "2Gi")
	for _, node := range c.WantGrowth("amd+2").ScaleUp[0].Nodes {
		if node.Pods[0].Workload == node.Pods[1].Workload {
			t.Errorf("one node holds all of %s", node.Pods[0].Workload)
		}
	}
}

func TestLimits(t *testing.T) {
	limited := func(limits string) func(*Cluster) {
		return func(c *Cluster) {
			c.Configure("resourceLimits: {" + limits + "}")
			pool := c.Pool("gpu", "g4dn.xlarge").Price(0.5).Label("cluster-api/accelerator", "t4")
			c.Pods("old", 1, "3", "1Gi").On(pool.Node("old"))
			c.Pods("web", 5, "3", "1Gi")
		}
	}
	runGrowthCases(t, map[string]growthCase{
		"nodes":            {buys: "gpu+2", unschedulable: "maxNodesTotal", build: limited("maxNodesTotal: 3")},
		"cores":            {buys: "gpu+2", unschedulable: "cores", build: limited("cores: {max: 15}")},
		"memory":           {buys: "gpu+2", unschedulable: "memory", build: limited("memory: {max: 48}")},
		"GPUs":             {buys: "gpu+2", unschedulable: "gpus", build: limited("gpus: [{type: t4, max: 3}]")},
		"cost":             {buys: "gpu+2", unschedulable: "maxHourlyCost", build: limited("maxHourlyCost: 1.5")},
		"already exceeded": {unschedulable: "maxHourlyCost", build: limited("maxHourlyCost: 0.1")},
		"GPUs of no pool":  {buys: "gpu+5", warning: `"a100" limits nothing`, build: limited("gpus: [{type: a100, max: 1}]")},
		"few nodes, so large ones": {buys: "large+2", build: func(c *Cluster) {
			c.Configure("resourceLimits: {maxNodesTotal: 2}")
			twoSizes(c)
			c.Pods("web", 4, "3", "1Gi")
		}},
		"a limit overrides a tier": {buys: "large+2", build: func(c *Cluster) {
			c.Configure("resourceLimits: {maxNodesTotal: 2}\npools: [{match: {name: large}, priority: 1}]")
			twoSizes(c)
			c.Pods("web", 4, "3", "1Gi")
		}},
	})
}

func TestHigherPrioritiesComeFirstUnderALimit(t *testing.T) {
	for _, config := range []string{"", "resourceLimits: {maxNodesTotal: 1}", "resourceLimits: {maxHourlyCost: 0.2}"} {
		c := New(t)
		c.Configure(config)
		if pool := c.Pool("amd", "m6i.xlarge"); config == "" {
			pool.Bounds(0, 1)
		}
		c.Pods("impossible", 1, "96", "1Gi", Priority(1000))
		c.Pods("batch", 7, "500m", "1Gi")
		c.Pods("urgent", 1, "3", "1Gi", Priority(100))
		if got, want := fmt.Sprint(c.WantGrowth("amd+1").ScaleUp[0].Nodes[0].Pods), "[apps/batch-0 apps/urgent-0]"; got != want {
			t.Errorf("with config %q the node holds %s, want %s", config, got, want)
		}
	}
}

func TestHeadroom(t *testing.T) {
	const spare = "scaleUp: {headroom: [{name: burst, replicas: 2, requests: {cpu: 3}}]}"
	runGrowthCases(t, map[string]growthCase{
		"is bought": {buys: "amd+2", build: func(c *Cluster) { c.Configure(spare); c.Pool("amd", "m6i.xlarge") }},
		"is replaced when pods take it": {buys: "amd+1", build: func(c *Cluster) {
			c.Configure(spare)
			c.Pool("amd", "m6i.xlarge").Resize(2).Start()
			c.Pods("web", 1, "3", "1Gi")
		}},
		"yields to pods": {buys: "amd+2", warning: "headroom burst lacks room for 1", build: func(c *Cluster) {
			c.Configure(spare)
			c.Pool("amd", "m6i.xlarge").Bounds(0, 2)
			c.Pods("web", 1, "3", "1Gi", Priority(-10))
		}},
	})
	t.Run("is kept", func(t *testing.T) {
		c := New(t)
		c.Configure(spare)
		pool := c.Pool("amd", "m6i.xlarge")
		c.WantStep("amd+2")
		pool.Start()
		for range 20 {
			c.Advance(5 * time.Minute)
			c.WantStep("")
		}
		if pool.Size() != 2 {
			t.Errorf("%d nodes are left", pool.Size())
		}
	})
	t.Run("yields to pods while it boots", func(t *testing.T) {
		c := New(t)
		c.Configure(spare)
		c.Pool("amd", "m6i.xlarge").Bounds(0, 2)
		c.WantStep("amd+2")
		c.Pods("web", 1, "3", "1Gi")
		p, _ := c.WantStep("")
		wantReasons(t, "unschedulable", p.Unschedulable, "")
	})
}
