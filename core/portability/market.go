package portability

import (
	"maps"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

const hoursPerMonth = 730

// listedTypes stand in for pools. They are large, so that any pod fits; within
// a family, prices go by size.
var listedTypes = []string{"c6i.16xlarge", "m6i.16xlarge", "r6i.16xlarge", "c7g.16xlarge", "m7g.16xlarge", "r7g.16xlarge"}

// market prices a pod as its share of a machine. Unlike the difference of two
// plans, that does not jump with whole nodes, and savings add up.
type market struct {
	machines []machine
	// listed is set if the machines are listedTypes.
	listed  bool
	savings map[*cluster.Class]float64
}

type machine struct {
	arch arch.Set
	// hourly is divided by the architecture's performance.
	hourly float64
	room   cluster.Resources
	// guises are a pool's node as amd64 and as arm64, so that no pod's choice of
	// architecture rules it out. A listed type has none, and suits all pods.
	guises []*corev1.Node
}

func newMarket(pools []plan.PoolStatus, options arch.Options) *market {
	m := &market{savings: map[*cluster.Class]float64{}}
	var offered arch.Set
	for _, pool := range pools {
		t := pool.Pool.Template
		offered |= t.Arch
		m.machines = append(m.machines, machine{
			arch: t.Arch, hourly: pool.Price.Hourly / options.PerformanceOf(t.Arch),
			room: cluster.ResourcesOf(t.Allocatable), guises: guisesOf(t, options.Webhook.Tolerations),
		})
	}
	if m.listed = !offered.Overlaps(arch.AMD64) || !offered.Overlaps(arch.ARM64); m.listed {
		m.machines = listedMachines(options)
	}
	return m
}

// guisesOf leaves out the taints that only mark an architecture.
func guisesOf(t nodepools.Template, granted []corev1.Toleration) (guises []*corev1.Node) {
	taints := slices.DeleteFunc(slices.Clone(t.Taints), func(taint corev1.Taint) bool {
		return arch.Of(taint.Value) != 0 || schedulinghelper.TolerationsTolerateTaint(logr.Discard(), granted, &taint, false)
	})
	for _, name := range (arch.AMD64 | arch.ARM64).Names() {
		labels := map[string]string{}
		maps.Copy(labels, t.Labels)
		labels[corev1.LabelArchStable], labels["beta."+corev1.LabelArchStable] = name, name
		guises = append(guises, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.NodeSpec{Taints: taints}})
	}
	return guises
}

func listedMachines(options arch.Options) (machines []machine) {
	catalog := pricing.Builtin()
	for _, instanceType := range listedTypes {
		offer := pricing.Offer{InstanceType: instanceType}
		shape := catalog.Shape(offer)
		machines = append(machines, machine{
			arch: shape.Arch, hourly: catalog.Price(offer, shape, pricing.Options{}).Hourly / options.PerformanceOf(shape.Arch),
			room: cluster.Resources{MilliCPU: shape.CPU * 1000, Memory: shape.MemoryMiB << 20},
		})
	}
	return machines
}

// monthlySaving is for one pod. It is 0 unless both architectures have a machine
// for it, and arm64 the cheaper one.
func (m *market) monthlySaving(class *cluster.Class) float64 {
	saving, known := m.savings[class]
	if !known {
		if now, then := m.cheapest(class, arch.AMD64), m.cheapest(class, arch.ARM64); then < now && !math.IsInf(now, 1) {
			saving = (now - then) * hoursPerMonth
		}
		m.savings[class] = saving
	}
	return saving
}

func (m *market) cheapest(class *cluster.Class, of arch.Set) float64 {
	least := math.Inf(1)
	for _, machine := range m.machines {
		if share := machine.share(class.Requests); machine.arch == of && share <= 1 && machine.suits(class) {
			least = min(least, share*machine.hourly)
		}
	}
	return least
}

// share is that of the resource which the pod uses most of.
func (m machine) share(need cluster.Resources) float64 {
	of := func(need, room int64) float64 {
		if need == 0 {
			return 0
		}
		return float64(need) / float64(room)
	}
	return max(of(need.MilliCPU, m.room.MilliCPU), of(need.Memory, m.room.Memory), of(need.GPUs(), m.room.GPUs()))
}

func (m machine) suits(class *cluster.Class) bool {
	return m.guises == nil || slices.ContainsFunc(m.guises, func(node *corev1.Node) bool {
		_, barred := class.Tolerations.Barrier(node)
		return !barred && class.Selection.Matches(node)
	})
}
