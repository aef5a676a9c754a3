package plan_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/core/plan"
	. "github.com/archscaler/archscaler/core/plan/internal/plantest"
)

var puzzles = flag.Uint64("puzzles", 300, "how many small clusters to solve by brute force")

// puzzle is a cluster small enough to try every purchase, and every order of
// placing its pods. The judge is package fit, which is tested against the scheduler.
type puzzle struct {
	*Cluster
	pools []*Pool
	// attachLimits is that of each pool's nodes, where one has been seen.
	attachLimits map[*Pool]int32
}

const (
	puzzlePoolSize = 3
	puzzleDriver   = "disks.example.com"
)

func newPuzzle(t *testing.T, r *rand.Rand) puzzle {
	z := puzzle{Cluster: New(t), attachLimits: map[*Pool]int32{}}
	z.Configure("scaleDown: {enabled: false}")
	if r.IntN(2) == 0 {
		z.DaemonSet("agent", "200m", "256Mi", Tolerate(""))
	}
	z.Add(&storagev1.StorageClass{ObjectMeta: z.Meta("", "disks"), Provisioner: puzzleDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)})
	for i := range 3 {
		pool := z.Pool(fmt.Sprint("pool", i), oneOf(r, "m6a.large", "m6i.xlarge", "c6i.2xlarge", "m7g.xlarge", "r7g.large")).Zone(oneOf(r, "a", "b"))
		if r.IntN(6) == 0 {
			pool.Taint("special")
		}
		if r.IntN(3) == 0 {
			z.attachLimits[pool] = 1 + r.Int32N(2)
			z.Pods(fmt.Sprint("old", i), 1, oneOf(r, "100m", "1"), "1Gi").On(z.start(pool, fmt.Sprint("node", i)))
		}
		z.pools = append(z.pools, pool.Bounds(0, pool.Size()+puzzlePoolSize))
	}
	for i, left := 0, 6; left > 0 && i < 4; i++ {
		app, replicas := fmt.Sprint("app", i), 1+r.IntN(min(left, 3))
		z.Pods(app, replicas, oneOf(r, "100m", "600m", "1200m", "3"), oneOf(r, "256Mi", "2Gi", "5Gi"), AnyArch, z.constraint(r), z.constraint(r))
		left -= replicas
	}
	return z
}

func (z puzzle) start(pool *Pool, name string) *corev1.Node {
	if limit, limited := z.attachLimits[pool]; limited {
		z.Add(&storagev1.CSINode{ObjectMeta: z.Meta("", name), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: puzzleDriver, Allocatable: &storagev1.VolumeNodeResources{Count: &limit}},
		}}})
	}
	return pool.Node(name)
}

func (z puzzle) constraint(r *rand.Rand) Option {
	key := oneOf(r, corev1.LabelHostname, corev1.LabelTopologyZone)
	listening := func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: z.Meta(Namespace, fmt.Sprint("claim", len(z.Objects))), Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new("disks"),
		AccessModes:      []corev1.PersistentVolumeAccessMode{oneOf(r, corev1.ReadWriteMany, corev1.ReadWriteMany, corev1.ReadWriteOncePod)},
	}}
	z.Add(claim)
	spread := func(when corev1.UnsatisfiableConstraintAction) Option {
		return func(p *corev1.Pod) { p.Spec.TopologySpreadConstraints = nil; Spread(key, when)(p) }
	}
	return oneOf(r, AnyArch, AnyArch, AnyArch, Arch("amd64"), Arch("arm64"), Select(corev1.LabelTopologyZone, "us-east-1a"), Tolerate("special"),
		Apart(key), Beside(oneOf(r, "app0", "app1", "old0"), key), spread(corev1.DoNotSchedule), spread(corev1.ScheduleAnyway),
		listening, claiming(claim.Name), claiming(claim.Name), Priority(5),
		mounting(corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{IQN: "iqn.2001-04.com.example:a", ReadOnly: r.IntN(2) == 0}}))
}

// trial is the puzzle's running nodes, to which those of any pool can be added.
type trial struct {
	*fit.Sim
	running []fit.Host
	molds   map[string]*fit.Mold
	demands map[string]fit.Demand // of the pending pods, by name
}

func (z puzzle) trial() trial {
	before := z.Snapshot()
	for _, pool := range z.pools {
		z.start(pool, "new-"+pool.Name)
	}
	s := z.Snapshot()
	running := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *cluster.Node) bool { return before.Node(n.Name) == nil })
	tr := trial{Sim: fit.New(s, running), molds: map[string]*fit.Mold{}, demands: map[string]fit.Demand{}}
	for h := range running {
		tr.running = append(tr.running, fit.Host(h))
	}
	for _, pool := range z.pools {
		tr.molds[pool.Name] = tr.Mold(s.Node("new-" + pool.Name))
	}
	for pod := range cluster.Pods(s.Pending) {
		tr.demands[pod.Name] = tr.Demand(pod.Class)
	}
	return tr
}

// schedulable reports whether the scheduler could, in some order, bind each pod to one of its hosts.
func (tr trial) schedulable(hostsOf map[string][]fit.Host) bool {
	placed, failed := map[string]fit.Host{}, map[string]bool{}
	var search func() bool
	search = func() bool {
		state := fmt.Sprint(placed)
		if len(placed) == len(hostsOf) || failed[state] {
			return !failed[state]
		}
		tried := map[string]bool{} // pods with the same class and hosts are interchangeable
		for _, pod := range slices.Sorted(maps.Keys(hostsOf)) {
			d := tr.demands[pod]
			kind := fmt.Sprint(d.Class().ID, hostsOf[pod])
			if _, done := placed[pod]; done || tried[kind] {
				continue
			}
			tried[kind] = true
			for _, h := range hostsOf[pod] {
				if tr.Check(d, h) != fit.Fits {
					continue
				}
				mark := tr.Mark()
				tr.Place(d, h, 1)
				placed[pod] = h
				found := search()
				delete(placed, pod)
				if tr.Rollback(mark); found {
					return true
				}
			}
		}
		failed[state] = true
		return false
	}
	return search()
}

// placedBy returns the pods to which a plan gives a place.
func (tr trial) placedBy(p *plan.Plan) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tr.demands)), func(pod string) bool {
		return slices.ContainsFunc(p.Unschedulable, func(u plan.Unplaced) bool { return u.Pod.Name == pod })
	})
}

func (tr trial) checkValid(t *testing.T, p *plan.Plan) {
	defer tr.Rollback(tr.Mark())
	hostsOf, onNewNodes := map[string][]fit.Host{}, 0
	for _, pod := range tr.placedBy(p) {
		hostsOf[pod] = tr.running
	}
	for _, growth := range p.ScaleUp {
		if len(growth.Nodes) != growth.To-growth.From || len(growth.Nodes) > puzzlePoolSize {
			t.Errorf("%s grows from %d to %d, by %d nodes", growth.Pool, growth.From, growth.To, len(growth.Nodes))
		}
		for _, node := range growth.Nodes {
			h := tr.Add(tr.molds[growth.Pool])
			for _, pod := range node.Pods {
				hostsOf[pod.Name], onNewNodes = []fit.Host{h}, onNewNodes+1
			}
		}
	}
	if onNewNodes+p.OnFreeRoom != len(hostsOf) || len(hostsOf)+len(p.Unschedulable) != len(tr.demands) {
		t.Errorf("of %d pods, %d are on new nodes, %d on free room and %d unschedulable", len(tr.demands), onNewNodes, p.OnFreeRoom, len(p.Unschedulable))
	}
	if !tr.schedulable(hostsOf) {
		t.Errorf("the plan buys %q, but in no order can the pods go to the hosts %v", Growth(p), hostsOf)
	}
}

// placesForLess reports whether the pods can be placed by buying, in these pools, for less than the budget.
func (tr trial) placesForLess(pods []string, pools []plan.PoolStatus, budget float64) bool {
	if len(pools) == 0 {
		hostsOf := map[string][]fit.Host{}
		for _, pod := range pods {
			for h := range tr.Hosts() {
				hostsOf[pod] = append(hostsOf[pod], fit.Host(h))
			}
			if tr.Hosts() == 0 {
				return false
			}
		}
		return tr.schedulable(hostsOf)
	}
	defer tr.Rollback(tr.Mark())
	for n := 0; n <= puzzlePoolSize && budget > 0; n, budget = n+1, budget-pools[0].Price.Hourly {
		if tr.placesForLess(pods, pools[1:], budget) {
			return true
		}
		tr.Add(tr.molds[pools[0].Name])
	}
	return false
}

func TestPlansAreValidAndNoneUndercutsTheBound(t *testing.T) {
	const rounding = 1e-4
	bounded := 0
	for seed := range *puzzles {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			z := newPuzzle(t, rand.New(rand.NewPCG(seed, 6)))
			p := z.Make()
			tr := z.trial()
			tr.checkValid(t, p)
			cost := p.HourlyCost
			if cost.LowerBound > cost.After || tr.placesForLess(tr.placedBy(p), p.Pools, cost.LowerBound-cost.Before-rounding) {
				t.Errorf("the plan buys %q at %+v, but the bound can be undercut", Growth(p), cost)
			}
			if cost.LowerBound > cost.Before {
				bounded++
			}
		})
	}
	t.Logf("%d of %d plans had a bound above the present cost", bounded, *puzzles)
}
