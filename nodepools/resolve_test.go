package nodepools

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/pricing"
)

func declare(name, instanceType string) *Declared {
	return &Declared{
		ID: ID("MachineSet/ns/" + name), Name: name, Bounds: Bounds{Max: 10}, Fingerprint: "v1",
		Offer: pricing.Offer{Provider: "aws", InstanceType: instanceType, Region: "us-east-1", Zone: "us-east-1b"},
	}
}

func resources(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for item := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(item, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

// nodes gives pools running machines.
type nodes map[string]*corev1.Node

func (n nodes) add(d *Declared, allocatable string, labels map[string]string) *corev1.Node {
	name := fmt.Sprint("node-", len(n))
	d.Machines = append(d.Machines, Machine{Name: name, Node: name, Phase: Running, Offer: d.Offer})
	n[name] = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status:     corev1.NodeStatus{Capacity: resources(allocatable), Allocatable: resources(allocatable)},
	}
	return n[name]
}

func (n nodes) seen() Seen { return Seen{Node: func(name string) *corev1.Node { return n[name] }} }

func resolveOne(t *testing.T, d *Declared, s Settings, seen Seen) (*Pool, map[ID]Learned) {
	t.Helper()
	pools, learned, warnings := Resolve([]*Declared{d}, s, pricing.Builtin(), seen)
	if len(pools) != 1 || len(warnings) > 0 {
		t.Fatalf("got %d pools and warnings %q", len(pools), warnings)
	}
	return pools[0], learned
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func offers(t *testing.T, p *Pool, want string) {
	t.Helper()
	for name, amount := range resources(want) {
		if got := p.Template.Allocatable[name]; !got.Equal(amount) {
			t.Errorf("%s offers %s=%s, want %s", p.Name, name, &got, &amount)
		}
	}
}

func TestTemplateFromZero(t *testing.T) {
	d := declare("a", "m7g.xlarge")
	d.Spec.DiskMiB = 501 << 10
	d.NodeLabels, d.PlatformLabels = map[string]string{"team": "ci"}, map[string]string{"worker": ""}
	d.Taints = []corev1.Taint{
		{Key: "startup-taint.cluster-autoscaler.kubernetes.io/a"}, {Key: "status-taint.cluster-autoscaler.kubernetes.io/b"},
		{Key: "warming"}, {Key: "node.cluster.x-k8s.io/uninitialized"}, {Key: "dedicated"},
	}
	s := DefaultSettings()
	s.StartupTaints = []string{"warming"}
	p, learned := resolveOne(t, d, s, Seen{})
	equal(t, "template", p.Template, Template{
		Arch: arch.ARM64,
		Labels: map[string]string{
			"team": "ci", "worker": "",
			"kubernetes.io/arch": "arm64", "beta.kubernetes.io/arch": "arm64",
			"kubernetes.io/os": "linux", "beta.kubernetes.io/os": "linux",
			"node.kubernetes.io/instance-type": "m7g.xlarge", "beta.kubernetes.io/instance-type": "m7g.xlarge",
			"topology.kubernetes.io/region": "us-east-1", "failure-domain.beta.kubernetes.io/region": "us-east-1",
			"topology.kubernetes.io/zone": "us-east-1b", "failure-domain.beta.kubernetes.io/zone": "us-east-1b",
			"topology.ebs.csi.aws.com/zone": "us-east-1b",
		},
		Taints:       []corev1.Taint{{Key: "dedicated"}},
		Capacity:     resources("cpu=4 memory=16Gi ephemeral-storage=501Gi pods=250"),
		Allocatable:  resources("cpu=3500m memory=14440Mi ephemeral-storage=449Gi pods=250"),
		AttachLimits: map[string]int64{ebsDriver: 25},
	})
	equal(t, "options", p.Options, DefaultOptions())
	equal(t, "learned", len(learned), 0)

	d.Offer = pricing.Offer{Provider: "azure", InstanceType: "Standard_D4ps_v5", Region: "eastus", Zone: "2"}
	p, _ = resolveOne(t, d, s, Seen{})
	equal(t, "Azure zone", p.Template.Labels["topology.disk.csi.azure.com/zone"], "eastus-2")
}

func TestReserved(t *testing.T) {
	for reserved, want := range map[string]string{
		`"fixed"`:                 "cpu=63500m memory=247912Mi",
		`"auto"`:                  "cpu=63184m memory=238696Mi",
		`{"memory":"4Gi"}`:        "cpu=63500m memory=244840Mi",
		`{"cpu":99,"memory":"0"}`: "cpu=0 memory=248936Mi",
	} {
		s := DefaultSettings()
		if err := json.Unmarshal([]byte(reserved), &s.Reserved); err != nil {
			t.Fatal(err)
		}
		p, _ := resolveOne(t, declare(reserved, "m6i.16xlarge"), s, Seen{})
		offers(t, p, want)
	}
}

func TestOtherPoolsRevealTheReservation(t *testing.T) {
	empty, running, n := declare("a", "m6i.16xlarge"), declare("b", "m6i.2xlarge"), nodes{}
	n.add(running, "cpu=7500m memory=29596Mi", nil).Status.Capacity = resources("cpu=8 memory=31Gi")
	pools, _, _ := Resolve([]*Declared{empty, running}, DefaultSettings(), pricing.Builtin(), n.seen())
	offers(t, pools[0], "memory=238696Mi")
}

func TestWarnings(t *testing.T) {
	hints := Hardware{Shape: pricing.Shape{Arch: arch.AMD64, CPU: 4, MemoryMiB: 16384}}
	edited, hinted, archless, unknown := declare("edited", "m7g.2xlarge"), declare("hinted", "new"), declare("no-arch", "new"), declare("unknown", "new")
	edited.Hints, hinted.Hints, archless.Hints = hints, hints, hints
	archless.Hints.Arch = 0
	edited.NodeLabels = map[string]string{corev1.LabelTopologyZone: "us-east-1a"}
	unmanaged := &Declared{Name: "unmanaged", Problems: []string{"not ours to report"}}

	pools, _, warnings := Resolve([]*Declared{unmanaged, unknown, archless, hinted, edited}, DefaultSettings(), pricing.Builtin(), Seen{})
	want := []string{
		`pool edited: .* amd64, not arm64; 4 vCPU, not 8; 16384 MiB, not 32768; zone "us-east-1a", not "us-east-1b"`,
		`pool no-arch: the architecture .* amd64 is assumed.*`,
		`pool unknown: left out, as the size of instance type "new" is unknown.*`,
	}
	if got := strings.Join(warnings, "\n"); len(pools) != 3 || !regexp.MustCompile("^"+strings.Join(want, "\n")+"$").MatchString(got) {
		t.Fatalf("got %d pools, and warnings:\n%s", len(pools), got)
	}
	offers(t, pools[0], "cpu=7500m")
	equal(t, "arch", pools[0].Template.Labels[corev1.LabelArchStable], "arm64")
	equal(t, "zone", pools[0].Template.Labels[corev1.LabelTopologyZone], "us-east-1b")
	equal(t, "price from size", pools[1].Price, pricing.Price{Hourly: 0.372, Origin: pricing.FromSize, Estimate: true})
	equal(t, "source", pools[1].Sources.Capacity, FromAnnotation)
}

func TestLearning(t *testing.T) {
	d, n, s := declare("a", "g4dn.12xlarge"), nodes{}, DefaultSettings()
	first := n.add(d, "cpu=47 memory=180Gi nvidia.com/gpu=8", map[string]string{"shared": "1", "odd": "1", corev1.LabelHostname: "h"})
	first.Spec.Taints = []corev1.Taint{{Key: "by-hand"}}
	n.add(d, "cpu=46 memory=181Gi nvidia.com/gpu=0", map[string]string{"shared": "1", "odd": "2", corev1.LabelHostname: "h"})
	n.add(d, "cpu=1 memory=1Gi", map[string]string{corev1.LabelInstanceTypeStable: "t3.nano"})
	n.add(d, "cpu=1 memory=1Gi", nil)
	d.Machines[3].Outdated = true
	seen := n.seen()
	seen.AttachLimits = func(node string) map[string]int64 {
		return map[string]int64{ebsDriver: map[string]int64{"node-0": 23, "node-1": 24}[node]}
	}
	p, learned := resolveOne(t, d, s, seen)
	equal(t, "learned", learned[d.ID], Learned{
		Fingerprint: "v1", Labels: map[string]string{"shared": "1"}, AttachLimits: map[string]int64{ebsDriver: 23},
		Capacity: resources("cpu=46 memory=180Gi nvidia.com/gpu=8"), Allocatable: resources("cpu=46 memory=180Gi nvidia.com/gpu=8"),
	})
	equal(t, "taints", len(p.Template.Taints), 0)

	stored, err := json.Marshal(learned)
	if err != nil {
		t.Fatal(err)
	}
	seen = n.seen()
	if err := json.Unmarshal(stored, &seen.Learned); err != nil {
		t.Fatal(err)
	}
	d.Machines = nil
	remembered, _ := resolveOne(t, d, s, seen)
	equal(t, "template at zero", remembered.Template, p.Template)
	equal(t, "source", remembered.Sources.Allocatable, FromRememberedNode)

	n.add(d, "cpu=47 memory=182Gi", nil)
	young, _ := resolveOne(t, d, s, seen)
	offers(t, young, "cpu=47 memory=182Gi nvidia.com/gpu=8")
	equal(t, "attach limit", young.Template.AttachLimits[ebsDriver], 23)
	young, _ = resolveOne(t, d, s, n.seen())
	offers(t, young, "nvidia.com/gpu=4")

	d.Machines, d.Fingerprint = nil, "v2"
	edited, learned := resolveOne(t, d, s, seen)
	offers(t, edited, "cpu=47500m nvidia.com/gpu=4")
	equal(t, "learned after an edit", len(learned), 0)
}

func TestOptionsResolveInOrder(t *testing.T) {
	d, s := declare("spot-a", "m6i.xlarge"), DefaultSettings()
	d.NodeLabels = map[string]string{"node-role.kubernetes.io/infra": ""}
	d.Overrides = Overrides{Weight: new(4.0)}
	d.Machines = []Machine{{Offer: d.Offer}, {Offer: pricing.Offer{InstanceType: "m6i.2xlarge"}}}
	s.Defaults.UnneededTime, s.Defaults.UnreadyTime = time.Minute, time.Minute
	s.Rules = []Rule{
		{Overrides: Overrides{Weight: new(2.0), Priority: new(1), UnreadyTime: new(time.Hour)}},
		{Name: regexp.MustCompile("spot"), Labels: map[string]string{corev1.LabelArchStable: "amd64"}, Overrides: Overrides{Priority: new(2), HourlyPrice: new(0.07)}},
		{Name: regexp.MustCompile("spot"), Labels: map[string]string{"absent": ""}, Overrides: Overrides{Priority: new(3)}},
	}
	p, _ := resolveOne(t, d, s, Seen{})
	want := DefaultOptions()
	want.Weight, want.Priority, want.UnneededTime, want.UnreadyTime, want.Consolidate = 4, 2, time.Minute, time.Hour, false
	equal(t, "options", p.Options, want)
	from := p.Sources
	equal(t, "sources", []Source{from.ScaleDown, from.UnneededTime, from.Consolidate, from.UnreadyTime, from.Priority, from.Price, from.Weight},
		[]Source{FromDefault, FromConfig, FromNodeRole, "pools[0]", "pools[1]", "pools[1]", FromAnnotation})
	equal(t, "machine prices", p.MachinePrices, []pricing.Price{{Hourly: 0.07, Origin: pricing.FromConfig}, {Hourly: 0.384, Origin: pricing.FromRateCard}})
}

func TestPriorities(t *testing.T) {
	for _, text := range []string{"-5: [.*]\n50: ['^MachineSet/ns/b']", `{"-5": [".*"], "50": ["/b"]}`} {
		if p, err := ParsePriorities(text); err != nil || p.of("MachineSet/ns/b") != 50 || p.of("other") != -5 {
			t.Errorf("%s: got %v, %v", text, p, err)
		}
	}
	for _, bad := range []string{"high: [a]", "1: ['(']", "1: a", "1: [a]\n1: [b]"} {
		if _, err := ParsePriorities(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	s := DefaultSettings()
	s.Priorities, _ = ParsePriorities("0: [/a, /c]")
	declared := []*Declared{declare("a", "m5.large"), declare("b", "m5.large"), declare("c", "m5.large")}
	declared[2].Overrides.Priority = new(-7)
	pools, _, _ := Resolve(declared, s, pricing.Builtin(), Seen{})
	equal(t, "priorities", []int{pools[0].Options.Priority, pools[1].Options.Priority, pools[2].Options.Priority}, []int{0, -1, -7})
}

func TestAllPools(t *testing.T) {
	d, s := declare("a", "m5.large"), DefaultSettings()
	d.Bounds, s.AllPools = Bounds{}, true
	p, _ := resolveOne(t, d, s, Seen{})
	equal(t, "bounds of the pool and of its input", []Bounds{p.Bounds, d.Bounds}, []Bounds{{Max: 1000}, {}})
}

func BenchmarkResolve1000Pools(b *testing.B) {
	var declared []*Declared
	n := nodes{}
	for i := range 1000 {
		d := declare(fmt.Sprint(i), "m6i.xlarge")
		for range i % 5 {
			n.add(d, "cpu=3500m memory=14Gi pods=250 ephemeral-storage=100Gi", map[string]string{"a": "1", "b": "2", "c": "3"})
		}
		declared = append(declared, d)
	}
	b.ReportAllocs()
	for b.Loop() {
		Resolve(declared, DefaultSettings(), pricing.Builtin(), n.seen())
	}
}
