package fit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/cluster"
)

func object[T any](text string, args ...any) *T {
	var o T
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{"+text+"}", args...), &o); err != nil {
		panic(fmt.Sprintf("%v, in %s", err, text))
	}
	return &o
}

// node has 2 CPU, 2Gi, 8Mi of huge pages and room for 5 pods.
func node(name, labels, spec string) *corev1.Node {
	return object[corev1.Node](`metadata: {name: %s, labels: {%s}}, spec: {%s},
		status: {allocatable: {cpu: 2, memory: 2Gi, hugepages-2Mi: 8Mi, pods: 5}}`, name, labels, spec)
}

// pod is in the namespace red. Its spec has one empty container unless it says otherwise.
func pod(name, labels, spec string) *corev1.Pod {
	p := object[corev1.Pod](`metadata: {name: %s, namespace: red, labels: {%s}}, spec: {%s}`, name, labels, spec)
	if p.Spec.Containers == nil {
		p.Spec.Containers = []corev1.Container{{Name: "main"}}
	}
	return p
}

func probe(labels, spec string) *corev1.Pod { return pod("probe", labels, spec) }

func on(node string, p *corev1.Pod, changes ...func(*corev1.Pod)) *corev1.Pod {
	p.Name, p.Spec.NodeName = p.Name+"-"+node, node
	for _, change := range changes {
		change(p)
	}
	return p
}

func inBlue(p *corev1.Pod) { p.Namespace = "blue" }

func terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(1, 0)) }

func status(text string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Status = *object[corev1.PodStatus]("%s", text) }
}

func asks(resources string) string {
	return `containers: [{name: main, resources: {` + resources + `}}]`
}

func listens(port string) string { return `containers: [{name: main, ports: [{` + port + `}]}]` }

func requires(kind, key, more string) string {
	return `affinity: {` + kind + `: {requiredDuringSchedulingIgnoredDuringExecution: [
		{topologyKey: ` + key + `, labelSelector: {matchLabels: {app: web}}, ` + more + `}]}}`
}

func spreads(key, more string) string {
	return `topologySpreadConstraints: [{topologyKey: ` + key + `, maxSkew: 1, whenUnsatisfiable: DoNotSchedule,
		labelSelector: {matchLabels: {app: web}}, ` + more + `}]`
}

func claims(names ...string) string {
	var volumes []string
	for _, name := range names {
		volumes = append(volumes, `{persistentVolumeClaim: {claimName: `+name+`}}`)
	}
	return `volumes: [` + strings.Join(volumes, ", ") + `]`
}

// bound is a claim and its volume.
func bound(name, mode, labels, spec string) objects {
	return objects{
		object[corev1.PersistentVolumeClaim](`metadata: {name: %s, namespace: red}, spec: {volumeName: %[1]s, accessModes: [%s]}`, name, mode),
		object[corev1.PersistentVolume](`metadata: {name: %s, labels: {%s}}, spec: {%s}`, name, labels, spec),
	}
}

func ebs(names ...string) (all objects) {
	for _, name := range names {
		all = append(all, bound(name, "ReadWriteOnce", "", "csi: {driver: ebs.csi.aws.com}")...)
	}
	return all
}

// attachesOne limits the node a1.
func attachesOne(driver string) *storagev1.CSINode {
	return object[storagev1.CSINode](`metadata: {name: a1}, spec: {drivers: [{name: %s, allocatable: {count: 1}}]}`, driver)
}

type objects []runtime.Object

func (o objects) and(more ...runtime.Object) objects { return slices.Concat(o, more) }

const (
	hostname = corev1.LabelHostname
	zone     = corev1.LabelTopologyZone
	web      = "app: web"
	notBlue  = `namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [blue]}]}`
)

// storeOf has the nodes a1, a2 and b1, in the zones a and b, unless the objects replace them.
func storeOf(more objects) *cluster.Store {
	store := cluster.NewStore()
	for _, name := range []string{"a1", "a2", "b1"} {
		store.Put(node(name, fmt.Sprintf("%s: %s, %s: %c", hostname, name, zone, name[0]), ""))
	}
	for _, o := range more {
		store.Put(o)
	}
	return store
}

func probeOf(s *cluster.Snapshot) *cluster.Class { return s.FindPods("probe")[0].Class }

func verdictsOn(s *cluster.Snapshot) (verdicts [3]Verdict) {
	sim := New(s, s.Nodes)
	for h := range verdicts {
		verdicts[h] = sim.Check(sim.Demand(probeOf(s)), Host(h))
	}
	return verdicts
}

type verdictCases map[string]struct {
	objects objects
	// want is for a1, a2 and b1. Those left out are Fits.
	want [3]Verdict
}

func (cases verdictCases) run(t *testing.T) {
	for name, c := range cases {
		if got := verdictsOn(storeOf(c.objects).Snapshot()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func everywhere(v Verdict) [3]Verdict { return [3]Verdict{v, v, v} }

func TestResources(t *testing.T) {
	oneCPU := asks("requests: {cpu: 1}")
	verdictCases{
		"exactly full":          {objects{on("a1", pod("p", "", oneCPU)), probe("", oneCPU)}, everywhere(Fits)},
		"a limit stands in":     {objects{on("a1", pod("p", "", oneCPU)), probe("", asks("limits: {cpu: 1001m}"))}, [3]Verdict{Resources}},
		"overcommit, not asked": {objects{on("a1", pod("p", "", asks("requests: {memory: 3Gi}"))), probe("", oneCPU)}, everywhere(Fits)},
		"a sidecar runs beside a later init container": {objects{probe("", `initContainers: [
			{restartPolicy: Always, resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 1100m}}}]`)}, everywhere(Resources)},
		"overhead": {objects{probe("", oneCPU+", overhead: {cpu: 1001m}")}, everywhere(Resources)},
		"parts of a byte add up": {objects{probe("",
			"containers: [{resources: {requests: {memory: 0.1Gi}}}, {resources: {requests: {memory: 1.9Gi}}}]")}, everywhere(Fits)},
		"a pod-level limit of CPU yields to containers": {objects{probe("", oneCPU+", resources: {limits: {cpu: 3}}")}, everywhere(Fits)},
		"one of huge pages does not": {objects{probe("",
			asks("limits: {hugepages-2Mi: 2Mi}")+", resources: {limits: {hugepages-2Mi: 10Mi}}")}, everywhere(Resources)},
		"a container that has yet to shrink, with no condition": {objects{
			on("a1", pod("p", "", oneCPU), status("containerStatuses: [{name: main, resources: {requests: {cpu: 2}}}]")), probe("", oneCPU),
		}, [3]Verdict{Resources}},
		"a pod that has yet to shrink": {objects{
			on("a1", pod("p", "", "resources: {requests: {cpu: 1}}"), status("resources: {requests: {cpu: 2}}")), probe("", oneCPU),
		}, [3]Verdict{Resources}},
		"ports": {objects{
			on("a1", pod("p", "", listens("hostPort: 80, hostIP: 0.0.0.0"))), on("a2", pod("p", "", listens("hostPort: 80, protocol: UDP"))),
			on("b1", pod("p", "", "hostNetwork: true, "+listens("containerPort: 80"))), probe("", listens("hostPort: 80, hostIP: 127.0.0.1")),
		}, [3]Verdict{HostPorts, Fits, HostPorts}},
		"a cordon and a taint": {objects{
			node("a1", "", "unschedulable: true"), node("a2", "", "taints: [{key: k, effect: PreferNoSchedule}]"), probe("", ""),
		}, [3]Verdict{Taint}},
	}.run(t)
}

func TestTopology(t *testing.T) {
	webOn := func(node string, changes ...func(*corev1.Pod)) *corev1.Pod {
		return on(node, pod("web", web, ""), changes...)
	}
	nameless := node("a1", zone+": a", "")
	blueProbe := probe(web, "")
	inBlue(blueProbe)
	byTrack := spreads(zone, "matchLabelKeys: [track]")
	daemon := object[appsv1.DaemonSet](`metadata: {name: d, namespace: red}, spec: {template: {spec: {%s, nodeSelector: {%s: b}}}}`,
		requires("podAntiAffinity", hostname, ""), zone)
	verdictCases{
		"apart by zone":      {objects{webOn("a1"), probe("", requires("podAntiAffinity", zone, ""))}, [3]Verdict{PodAntiAffinity, PodAntiAffinity}},
		"kept out":           {objects{on("a1", pod("p", "", requires("podAntiAffinity", hostname, ""))), probe(web, "")}, [3]Verdict{PodAntiAffinity}},
		"by a daemon to be":  {objects{daemon, probe(web, "")}, [3]Verdict{2: PodAntiAffinity}},
		"beside":             {objects{webOn("a1"), probe(web, requires("podAffinity", zone, ""))}, [3]Verdict{2: PodAffinity}},
		"the first may lead": {objects{webOn("a1", inBlue), probe(web, requires("podAffinity", zone, ""))}, everywhere(Fits)},
		"spread":             {objects{webOn("a1"), webOn("b1", terminating), probe(web, spreads(zone, ""))}, [3]Verdict{Spread, Spread}},
		"too few domains":    {objects{webOn("a1"), webOn("b1"), probe(web, spreads(zone, "minDomains: 3"))}, everywhere(Spread)},
		"a tainted zone is left out": {objects{
			webOn("a1"), node("b1", zone+": b", "taints: [{key: k, effect: NoSchedule}]"), probe(web, spreads(zone, "nodeTaintsPolicy: Honor")),
		}, [3]Verdict{2: Taint}},
		"an empty label is not a missing one": {objects{
			webOn("a1"), pod("other", web, byTrack), probe(web+`, track: ""`, byTrack),
		}, everywhere(Fits)},

		"no hostname, no anti-affinity": {objects{nameless, webOn("a1"), probe("", requires("podAntiAffinity", hostname, ""))}, everywhere(Fits)},
		"no hostname, no affinity":      {objects{nameless, probe(web, requires("podAffinity", hostname, ""))}, [3]Verdict{PodAffinity}},
		"no hostname, no domain":        {objects{nameless, webOn("a2"), webOn("b1"), probe(web, spreads(hostname, ""))}, [3]Verdict{Spread}},

		"a new pod avoids an excluded namespace too": {objects{
			webOn("a1", inBlue), probe("", requires("podAntiAffinity", hostname, notBlue)),
		}, [3]Verdict{PodAntiAffinity}},
		"a running one does not keep it out": {objects{
			on("a1", pod("p", "", requires("podAntiAffinity", hostname, notBlue))), blueProbe,
		}, everywhere(Fits)},
	}.run(t)

	if probeOf(storeOf(objects{probe(web, requires("podAffinity", zone, notBlue))}).Snapshot()).Unmodelled == "" {
		t.Error("affinity that excludes namespaces counts as modelled")
	}
}

func TestVolumes(t *testing.T) {
	limit := attachesOne("ebs.csi.aws.com")
	using := func(node, volumes string) *corev1.Pod { return on(node, pod("p", "", volumes)) }
	inline := func(source string) string { return "volumes: [{" + source + "}]" }
	disk, reader, writer := inline("awsElasticBlockStore: {volumeID: v}"), inline("iscsi: {iqn: v, readOnly: true}"), inline("iscsi: {iqn: v}")
	deleting := ebs("old")
	deleting[0].(*corev1.PersistentVolumeClaim).DeletionTimestamp = new(metav1.Unix(1, 0))
	once := bound("once", "ReadWriteOncePod", "", "")
	verdictCases{
		"a zone":          {bound("v", "", zone+": b__c", "").and(probe("", claims("v"))), [3]Verdict{VolumeTopology, VolumeTopology}},
		"a broken list":   {bound("v", "", zone+": b____c", "").and(probe("", claims("v"))), everywhere(Fits)},
		"the limit":       {ebs("u", "v").and(limit, using("a1", claims("u")), probe("", claims("v"))), [3]Verdict{Resources}},
		"attached before": {ebs("v").and(limit, using("a1", claims("v")), probe("", claims("v"))), everywhere(Fits)},
		"mounted twice":   {ebs("v").and(limit, probe("", claims("v", "v"))), everywhere(Fits)},
		"shared, but attached elsewhere": {ebs("u", "v").and(limit, using("a1", claims("u")), using("a2", claims("v")), probe("", claims("v"))),
			[3]Verdict{Resources}},
		"one shared and one not":    {ebs("u", "v").and(limit, using("a2", claims("v")), probe("", claims("u", "v"))), [3]Verdict{Resources}},
		"deleted, but still in use": {ebs("v").and(deleting...).and(limit, using("a1", claims("old")), probe("", claims("v"))), [3]Verdict{Resources}},
		"an inline disk attaches":   {ebs("v").and(limit, using("a1", disk), probe("", claims("v"))), [3]Verdict{Resources}},
		"so does Cinder": {bound("v", "", "", "cinder: {volumeID: v}").and(
			attachesOne("cinder.csi.openstack.org"), using("a1", inline("cinder: {volumeID: u}")), probe("", claims("v"))), [3]Verdict{Resources}},

		"one disk, even with no hostname": {objects{node("a1", "", ""), using("a1", disk), probe("", disk)}, [3]Verdict{VolumeConflict}},
		"a reader":                        {objects{using("a1", reader), using("a2", writer), probe("", reader)}, [3]Verdict{1: VolumeConflict}},
		"a writer":                        {objects{using("a1", reader), probe("", writer)}, [3]Verdict{VolumeConflict}},
		"a common monitor": {objects{
			using("a1", inline("rbd: {image: v, monitors: [m1, m2], pool: rbd}")), using("a2", inline("rbd: {image: v, monitors: [m1]}")),
			probe("", inline("rbd: {image: v, monitors: [m2]}")),
		}, [3]Verdict{VolumeConflict}},
		"ReadWriteOncePod, in use":         {once.and(using("a1", claims("once")), probe("", claims("once"))), everywhere(VolumeConflict)},
		"ReadWriteOncePod, only asked for": {once.and(pod("p", "", claims("once")), probe("", claims("once"))), everywhere(Fits)},
	}.run(t)
}

func TestClaimsBecomeSharedAndCeaseToBe(t *testing.T) {
	other := on("a1", pod("p", "", claims("once")))
	store := storeOf(bound("once", "ReadWriteOncePod", "", "").and(probe("", claims("once"))))
	alone := probeOf(store.Snapshot())

	store.Put(other)
	if s := store.Snapshot(); verdictsOn(s) != everywhere(VolumeConflict) || probeOf(s).Slot != alone.Slot {
		t.Errorf("got %q and the slot %s, want conflicts and the slot %s", verdictsOn(s), probeOf(s).Slot, alone.Slot)
	}
	store.Put(on("a1", pod("p", "", claims("another"))))
	if s := store.Snapshot(); verdictsOn(s) != everywhere(Fits) || probeOf(s).ID != alone.ID {
		t.Errorf("got %q and the class %s, want the class %s back", verdictsOn(s), probeOf(s).ID, alone.ID)
	}
}
