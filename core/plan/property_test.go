package plan_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// variedCluster has pools of several kinds, some nodes, and pods with all sorts of constraints.
func variedCluster(t *testing.T, r *rand.Rand) *Cluster {
	c := New(t)
	c.Configure("scaleDown: {enabled: false}\n" + []string{"", "resourceLimits: {maxNodesTotal: 9}", "resourceLimits: {maxHourlyCost: 3}"}[r.IntN(3)])
	for i, kind := range []string{"m6i.xlarge", "m6i.xlarge", "m7g.2xlarge", "c6i.2xlarge", "r7g.xlarge"} {
		pool := c.Pool(fmt.Sprint("pool", i), kind).Zone([]string{"a", "b", "c"}[r.IntN(3)]).Bounds(0, 1+r.IntN(6))
		if r.IntN(3) == 0 {
			c.Pods(fmt.Sprint("old", i), 2, "1", "1Gi").On(pool.Node(fmt.Sprint("node", i)))
		}
	}
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	options := []Option{AnyArch, Arch("arm64"), Apart(host), Spread(zone, corev1.DoNotSchedule), Spread(zone, corev1.ScheduleAnyway), Beside("app0", zone), Beside("app0", host), Priority(5)}
	for i := range 6 {
		c.Pods(fmt.Sprint("app", i), 1+r.IntN(6), fmt.Sprint(250*(1+r.IntN(10)), "m"), fmt.Sprint(1+r.IntN(8), "Gi"), AnyArch, options[r.IntN(len(options))])
	}
	return c
}

func TestTheOrderOfObjectsDoesNotMatter(t *testing.T) {
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := variedCluster(t, r)
		want, _ := json.Marshal(c.Make())
		r.Shuffle(len(c.Objects), func(i, j int) { c.Objects[i], c.Objects[j] = c.Objects[j], c.Objects[i] })
		if got, err := json.Marshal(c.Make()); err != nil || string(got) != string(want) {
			t.Errorf("seed %d: %v\n%s\nwant\n%s", seed, err, got, want)
		}
	}
}

func TestOnePurchaseIsEnough(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := variedCluster(t, rand.New(rand.NewPCG(seed, 1)))
			first, _ := c.Step()
			if cost, limit := first.HourlyCost, c.Config.ResourceLimits.MaxHourlyCost; cost.LowerBound > cost.After || limit > 0 && cost.After > limit {
				t.Errorf("the cost is %+v, and its limit %v", cost, limit)
			}
			for _, growth := range first.ScaleUp {
				for _, node := range growth.Nodes {
					if len(node.Pods) == 0 || node.Usage.CPU > 1 || node.Usage.Memory > 1 {
						t.Errorf("a node of %s is for %v, with usage %v", growth.Pool, node.Pods, node.Usage)
					}
				}
			}
			c.Restart()
			// Pods for free room are the scheduler's to bind, and others' places may rest on theirs.
			if second, _ := c.WantStep(""); first.OnFreeRoom == 0 && len(second.Unschedulable) > len(first.Unschedulable) {
				t.Errorf("pods have lost their place: %v", second.Unschedulable)
			}
		})
	}
}
