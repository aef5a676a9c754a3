package plan_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

func TestPodsThatKeepTheirNode(t *testing.T) {
	type options = []plantest.Option
	safe := func(value string) plantest.Option { return plantest.Annotate(stockKey+"safe-to-evict", value) }
	safeVolumes := func(names string) plantest.Option {
		return plantest.Annotate(stockKey+"safe-to-evict-local-volumes", names)
	}
	for name, test := range map[string]struct {
		pod  options
		want string
	}{
		"plain":               {nil, "Underused"},
		"bare":                {options{disown}, "PodCannotMove: apps/web-0 has no controller"},
		"bare but safe":       {options{disown, safe("true")}, "Underused"},
		"custom controller":   {options{controlledBy("Rollout")}, "PodCannotMove: controlled by a Rollout"},
		"lost controller":     {options{controlledBy("StatefulSet"), safe("true")}, "PodCannotMove: has lost its StatefulSet"},
		"not safe":            {options{safe("false")}, "PodCannotMove: not safe to evict"},
		"on completion":       {options{safe("on-completion")}, "PodCannotMove: run to completion"},
		"emptyDir":            {options{scratchDisk}, "PodCannotMove: keeps data"},
		"hostPath":            {options{mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/x"}})}, "PodCannotMove: keeps data"},
		"emptyDir in memory":  {options{mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: "Memory"}})}, "Underused"},
		"safe volume":         {options{scratchDisk, safeVolumes("logs,data")}, "Underused"},
		"another safe volume": {options{scratchDisk, safeVolumes("logs")}, "PodCannotMove: keeps data"},
		"daemon":              {options{controlledBy("DaemonSet"), safe("false"), scratchDisk}, "Empty"},
		"declared daemon":     {options{disown, plantest.Annotate(stockKey+"daemonset-pod", "true")}, "Empty"},
		"mirror":              {options{disown, plantest.Annotate(corev1.MirrorPodAnnotationKey, "x")}, "Empty"},
		"expendable":          {options{disown, safe("false"), plantest.Priority(-11)}, "Underused"},
		"at the threshold":    {options{disown, plantest.Priority(-10)}, "PodCannotMove: no controller"},
		"tolerates all":       {options{plantest.Tolerate("")}, "PodCannotMove: could come straight back"},
		"tolerates all, safe": {options{plantest.Tolerate(""), safe("true")}, "Underused"},
		"tied to its node":    {options{plantest.Select(corev1.LabelHostname, "a")}, "NoPlaceForPods: apps/web-0"},
		"one per node":        {options{plantest.Apart(corev1.LabelHostname)}, "NoPlaceForPods"},
		"another scheduler":   {options{func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" }}, "PodCannotMove: volcano"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPair(t)
			s.web(test.pod...)
			wantFate(t, s.Make(), "a", test.want)
		})
	}
}

func addYAML(s pair, text string) {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		s.t.Fatal(err)
	}
	s.Add(&object)
}

func configPool(selects string) func(pair) {
	return func(s pair) {
		addYAML(s, `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: p},
			spec: {nodeSelector: {matchLabels: {node-role.kubernetes.io/`+selects+`: ""}}}, status: {conditions: [{type: Updating, status: "True"}]}}`)
	}
}

func TestWhatKeepsANode(t *testing.T) {
	config := func(text string) func(pair) { return func(s pair) { s.Configure(noConsolidation + text) } }
	using := func(cpu, memory string, then func(pair), options ...plantest.Option) func(pair) {
		return func(s pair) { s.Pods("big", 1, cpu, memory, options...).On(s.a); then(s) }
	}
	systemPod := func(age time.Duration) func(pair) {
		return func(s pair) {
			pod := s.web()
			pod.CreationTimestamp = metav1.NewTime(s.Now.Add(-age))
			for _, object := range s.Objects {
				if meta := object.(metav1.Object); meta.GetNamespace() == plantest.Namespace {
					meta.SetNamespace(metav1.NamespaceSystem)
				}
			}
		}
	}
	unready := func(d time.Duration, then func(pair)) func(pair) {
		return func(s pair) { s.SetReady(s.a, false); s.Advance(d); then(s) }
	}
	defaults := func(pair) {}
	for name, test := range map[string]struct {
		scene func(pair)
		want  string
	}{
		"nothing":             {defaults, "Empty"},
		"switched off":        {config("scaleDown: {enabled: false}"), "ScaleDownDisabled: config"},
		"off for its pool":    {config("pools: [{match: {name: amd}, scaleDown: {enabled: false}}]"), "ScaleDownDisabled"},
		"off for another":     {config("pools: [{match: {name: arm}, scaleDown: {enabled: false}}]"), "Empty"},
		"annotated":           {func(s pair) { keepNode(s.a) }, "ScaleDownDisabled: annotation"},
		"control plane":       {func(s pair) { s.a.Labels["node-role.kubernetes.io/master"] = "" }, "ControlPlane"},
		"cordoned":            {func(s pair) { s.a.Spec.Unschedulable = true }, "Maintenance: cordoned"},
		"new machine config":  {func(s pair) { s.a.Annotations["machineconfiguration.openshift.io/desiredConfig"] = "2" }, "Maintenance: machine config"},
		"remediated":          {func(s pair) { s.a.Spec.Taints = []corev1.Taint{plantest.NoSchedule("medik8s.io/remediation")} }, "Maintenance: remediated"},
		"its config pool":     {configPool("worker"), "Paused: MachineConfigPool"},
		"another config pool": {configPool("master"), "Empty"},
		"upgrade": {func(s pair) {
			addYAML(s, `{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: v}, status: {conditions: [{type: Progressing, status: "True"}]}}`)
		}, "Paused: upgrading"},

		"pool minimum":   {func(s pair) { s.pool.Bounds(2, 10) }, "AtMinimum: minimum is 2"},
		"failed sibling": {func(s pair) { s.pool.Bounds(2, 10).Launch("b").Fail("") }, "AtMinimum"},
		"cores":          {config("resourceLimits: {cores: {min: 5}}"), "AtMinimum: cores"},
		"cores to spare": {config("resourceLimits: {cores: {min: 4}}"), "Empty"},
		"memory":         {config("resourceLimits: {memory: {min: 20}}"), "AtMinimum: memory"},
		"cores, with a node on its way out": {func(s pair) {
			config("resourceLimits: {cores: {min: 8}}")(s)
			s.pool.Node("b")
			s.pool.Machines[2].DeletionTimestamp, *s.pool.Spec.Replicas = new(metav1.NewTime(s.Now)), 2
		}, "AtMinimum: cores"},

		"half used":      {using("1750m", "1Gi", defaults), "Underused"},
		"busy by CPU":    {using("1800m", "1Gi", defaults), "Busy: 51% used"},
		"busy by memory": {using("100m", "9Gi", defaults), "Busy"},
		"pool threshold": {using("2", "1Gi", config("pools: [{scaleDown: {utilizationThreshold: 0.7}}]")), "Underused"},
		"stock threshold": {using("1", "1Gi", func(s pair) {
			s.pool.Annotate("machine.openshift.io/autoscaling-options-scaledownutilizationthreshold", "0.2")
		}), "Busy"},
		"busy by daemons": {using("2", "1Gi", func(s pair) { s.web() }, controlledBy("DaemonSet")), "Busy"},
		"daemons ignored": {using("2", "1Gi", func(s pair) { s.web(); config("ignoreDaemonsetsUtilization: true")(s) }, controlledBy("DaemonSet")), "Underused"},
		"no room":         {using("1", "1Gi", func(s pair) { s.Pods("other", 1, "3", "1Gi").On(s.spare) }), "NoPlaceForPods"},
		"room only on a booting node": {using("1", "1Gi", func(s pair) {
			s.Pods("other", 1, "3", "1Gi").On(s.spare)
			s.pool.Launch("booting")
		}), "NoPlaceForPods"},
		"a pending pod needs it": {func(s pair) { s.Pods("new", 2, "3", "1Gi") }, "AwaitsPods"},

		"local storage allowed": {using("1", "1Gi", config("skipNodesWithLocalStorage: false"), scratchDisk), "Underused"},
		"young system pod":      {systemPod(59 * time.Minute), "PodCannotMove: young system pod"},
		"old system pod":        {systemPod(61 * time.Minute), "Underused"},
		"finished pod":          {func(s pair) { s.web(disown).Status.Phase = corev1.PodSucceeded }, "Empty"},
		"stopping pod":          {func(s pair) { terminate(s.web(disown), s.Now.Add(time.Minute)) }, "Empty"},
		"slowly stopping pod":   {func(s pair) { terminate(s.web(), s.Now.Add(time.Hour)) }, "PodCannotMove: shutting down"},

		"unknown architecture":  {func(s pair) { s.web(); keepNode(s.Pool("arm", "m7g.xlarge").Node("arm")) }, "UnknownArchitecture"},
		"expendable, unknown":   {func(s pair) { s.web(plantest.Priority(-11)); keepNode(s.Pool("arm", "m7g.xlarge").Node("arm")) }, "Underused"},
		"the other is tainted":  {func(s pair) { s.web(); keepNode(s.Pool("arm", "m7g.xlarge").Taint("arm").Node("arm")) }, "Underused"},
		"briefly unready":       {unready(19*time.Minute, defaults), "RecentlyUnready"},
		"long unready":          {unready(20*time.Minute, defaults), "Unready"},
		"pool's unready time":   {unready(time.Minute, config("pools: [{scaleDown: {unreadyTime: 1m}}]")), "Unready"},
		"unready, and bare pod": {unready(time.Hour, func(s pair) { s.web(disown) }), "PodCannotMove"},
		"unready, and a stuck pod with no room": {unready(time.Hour, func(s pair) {
			terminate(s.Pods("db", 2, "3", "1Gi").On(s.a, s.spare)[0], s.Now.Add(-50*time.Minute))
		}), "Unready"},

		"budget allows":    {func(s pair) { s.web(); addBudget(s.Cluster, "web", 1) }, "Underused"},
		"budget exhausted": {func(s pair) { s.web(); addBudget(s.Cluster, "web", 2) }, "DisruptionBudget: apps/web allows no more"},
		"budget too small": {func(s pair) { s.Pods("web", 3, "100m", "1Gi").On(s.a); addBudget(s.Cluster, "web", 2) }, "DisruptionBudget: pod by pod"},
		"two budgets": {func(s pair) {
			s.web()
			addBudget(s.Cluster, "web", 0)
			addBudget(s.Cluster, "web", 0).Name = "again"
		}, "DisruptionBudget: two disruption budgets"},
		"crashing, exhausted": {func(s pair) { crash(s.web()); addBudget(s.Cluster, "web", 2) }, "DisruptionBudget"},
		"crashing, healthy":   {func(s pair) { crash(s.web()); addBudget(s.Cluster, "web", 1) }, "Underused"},
		"crashing, always allowed": {func(s pair) {
			crash(s.web())
			addBudget(s.Cluster, "web", 2).Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		}, "Underused"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPair(t)
			test.scene(s)
			wantFate(t, s.Make(), "a", test.want)
		})
	}
}

func TestGPUNodesAreJudgedByTheirGPUs(t *testing.T) {
	for want, options := range map[string][]plantest.Option{"Underused": nil, "Busy: 100%": {plantest.Request(plantest.GPU, "1")}} {
		s := newPair(t)
		s.Pods("job", 1, "3", "1Gi", options...).On(s.Pool("gpu", "g4dn.xlarge").Node("gpu"))
		wantFate(t, s.Make(), "gpu", want)
	}
}

func TestTheDearestNodeGoesFirst(t *testing.T) {
	c := plantest.New(t)
	c.Configure(noConsolidation)
	c.Pods("web", 2, "1", "1Gi").On(c.Pool("cheap", "m6a.xlarge").Node("cheap"), c.Pool("dear", "r6i.xlarge").Node("dear"))
	p := c.Make()
	wantFate(t, p, "dear", "Underused")
	wantFate(t, p, "cheap", "NoPlaceForPods")
}

func TestBudgetsCountAcrossThePlan(t *testing.T) {
	s := newPair(t)
	s.Pods("web", 4, "100m", "1Gi").On(s.a, s.pool.Node("b"), s.pool.Node("c"), s.pool.Node("d"))
	addBudget(s.Cluster, "web", 2)
	if p := s.Make(); len(p.ScaleDown) != 2 {
		t.Errorf("got the removals %v, want the 2 that the budget allows", p.ScaleDown)
	}
}

func TestAZonesOnlyNodeStaysForSpreadPods(t *testing.T) {
	c := plantest.New(t)
	var nodes []*corev1.Node
	for _, zone := range []string{"a", "b", "c"} {
		nodes = append(nodes, c.Pool("pool-"+zone, "m6i.xlarge").Zone(zone).Node(zone))
	}
	c.Pods("web", 6, "100m", "128Mi", plantest.Spread(corev1.LabelTopologyZone, corev1.DoNotSchedule)).On(nodes...)
	if p := c.WantGrowth(""); len(p.ScaleDown) > 0 {
		t.Errorf("got the removals %v, want none", p.ScaleDown)
	}
}

func TestPreferencesAreKeptWhenShrinking(t *testing.T) {
	for preferences, want := range map[string]string{"respect": "NoPlaceForPods", "ignore": "Underused"} {
		s := newPair(t)
		s.Configure(fmt.Sprintf("expander: {preferences: %s}", preferences))
		s.web(func(pod *corev1.Pod) {
			pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
				{Weight: 1, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: plantest.App("web")}},
			}}
		})
		wantFate(t, s.Make(), "a", want)
	}
}
