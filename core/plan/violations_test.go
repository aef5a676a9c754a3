package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// newTainted returns a pair whose node "a" has the taint team=db. The arguments
// are further keys of the strategy and of the descheduler.
func newTainted(t *testing.T, arguments, settings string) pair {
	s := newPair(t)
	s.Configure("scaleDown: {enabled: false}\ndescheduler: {removePodsViolatingNodeTaints: {enabled: true, " + arguments + "}, " + settings + "}")
	s.a.Spec.Taints = []corev1.Taint{{Key: "team", Value: "db", Effect: corev1.TaintEffectNoSchedule}}
	return s
}

func violatorsOf(p *plan.Plan) string {
	var names []string
	for _, e := range p.Evictions {
		names = append(names, strings.TrimPrefix(e.Pod, "apps/"))
	}
	return strings.Join(names, " ")
}

func TestWhichPodsViolateATaint(t *testing.T) {
	type options = []plantest.Option
	evict := plantest.Annotate("descheduler.alpha.kubernetes.io/evict", "")
	taint := func(key string, effect corev1.TaintEffect) func(pair) {
		return func(s pair) { s.a.Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} }
	}
	hard := func(key string) func(pair) { return taint(key, corev1.TaintEffectNoSchedule) }
	soft := taint("team", corev1.TaintEffectPreferNoSchedule)
	const includeSoft = "includePreferNoSchedule: true"
	claim := mounting(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}})
	bind := func(s pair) {
		s.Add(&corev1.PersistentVolume{ObjectMeta: s.Meta("", "disk")},
			&corev1.PersistentVolumeClaim{ObjectMeta: s.Meta(plantest.Namespace, "data"), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}})
	}
	for name, test := range map[string]struct {
		arguments, settings string
		pod                 options
		scene               func(pair)
		goes                bool
	}{
		"owned":            {goes: true},
		"option off":       {scene: func(s pair) { s.Configure("") }},
		"tolerating":       {pod: options{plantest.Tolerate("team")}},
		"bare":             {pod: options{disown}},
		"annotated bare":   {pod: options{disown, evict}, goes: true},
		"daemon":           {pod: options{controlledBy("DaemonSet")}},
		"annotated daemon": {pod: options{controlledBy("DaemonSet"), evict}, goes: true},
		"annotated mirror": {pod: options{plantest.Annotate(corev1.MirrorPodAnnotationKey, "x"), evict}},
		"not safe":         {pod: options{plantest.Annotate(stockKey+"safe-to-evict", "false")}},
		"critical":         {pod: options{plantest.Priority(2_000_000_000)}},
		"terminating":      {pod: options{func(p *corev1.Pod) { terminate(p, p.CreationTimestamp.Time) }}},

		"local storage":           {pod: options{scratchDisk}},
		"annotated local storage": {pod: options{scratchDisk, evict}, goes: true},
		"evictLocalStoragePods":   {settings: "evictLocalStoragePods: true", pod: options{scratchDisk}, goes: true},
		"claim":                   {pod: options{claim}, scene: bind, goes: true},
		"ignorePvcPods":           {settings: "ignorePvcPods: true", pod: options{claim}, scene: bind},
		"at priorityThreshold":    {settings: "priorityThreshold: 100", pod: options{plantest.Priority(100)}},
		"under priorityThreshold": {settings: "priorityThreshold: 100", pod: options{plantest.Priority(99)}, goes: true},
		"too few replicas":        {settings: "minReplicas: 3"},
		"enough replicas":         {settings: "minReplicas: 2", goes: true},
		"too young":               {settings: "minPodAge: 25h"},
		"old enough":              {settings: "minPodAge: 23h", goes: true},
		"no budget":               {settings: "ignorePodsWithoutPDB: true"},
		"a budget":                {settings: "ignorePodsWithoutPDB: true", scene: func(s pair) { addBudget(s.Cluster, "web", 1) }, goes: true},
		"budget exhausted":        {pod: options{evict}, scene: func(s pair) { addBudget(s.Cluster, "web", 2) }},
		"two budgets":             {scene: func(s pair) { addBudget(s.Cluster, "web", 0); addBudget(s.Cluster, "web", 0).Name = "again" }},

		"excluded key":         {arguments: "excludedTaints: [team]"},
		"excluded value":       {arguments: "excludedTaints: [team=db]"},
		"another excluded":     {arguments: "excludedTaints: [team=web]", goes: true},
		"included":             {arguments: "includedTaints: [team=db]", goes: true},
		"another included":     {arguments: "includedTaints: [gpu]"},
		"excluded namespace":   {arguments: "namespaces: {exclude: [apps]}"},
		"included namespace":   {arguments: "namespaces: {include: [apps]}", goes: true},
		"another namespace":    {arguments: "namespaces: {include: [batch]}"},
		"selected":             {arguments: "labelSelector: {matchLabels: {app: web}}", goes: true},
		"not selected":         {arguments: "labelSelector: {matchLabels: {app: db}}"},
		"preference":           {scene: soft},
		"preference included":  {arguments: includeSoft, scene: soft, goes: true},
		"daemon, a preference": {arguments: includeSoft, pod: options{controlledBy("DaemonSet"), evict}, scene: soft},
		"the same preference everywhere": {arguments: includeSoft, scene: func(s pair) {
			soft(s)
			s.spare.Spec.Taints, s.pool.Spec.Template.Spec.Taints = s.a.Spec.Taints, s.a.Spec.Taints
		}},

		"cordoned":      {scene: func(s pair) { hard(corev1.TaintNodeUnschedulable)(s); s.a.Spec.Unschedulable = true }},
		"not ready":     {scene: func(s pair) { s.SetReady(s.a, false) }},
		"disk pressure": {scene: hard(corev1.TaintNodeDiskPressure)},
		"held by us":    {scene: hard(plan.ReservedTaint)},
		"closed by us":  {scene: hard(plan.DeletionTaint)},
		"a candidate":   {arguments: includeSoft, scene: taint(plan.CandidateTaint, corev1.TaintEffectPreferNoSchedule)},
		"NoExecute":     {scene: taint("team", corev1.TaintEffectNoExecute)},
		"unmanaged":     {scene: func(s pair) { clear(s.pool.Annotations) }},
		"nowhere to go": {pod: options{plantest.Select(corev1.LabelHostname, "a")}},
		"may stray":     {scene: func(s pair) { s.Pool("arm", "m7g.xlarge").Node("arm") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTainted(t, test.arguments, test.settings)
			s.web(test.pod...)
			if test.scene != nil {
				test.scene(s)
			}
			p := s.WantGrowth("")
			if got := violatorsOf(p); (got == "web-0") != test.goes {
				t.Errorf("evicts %q, want an eviction: %t\nwarnings: %q", got, test.goes, p.Warnings)
			}
		})
	}
}

func TestEvictionLimitsApplyToEachCycle(t *testing.T) {
	for limit, want := range map[string]int{"maxNoOfPodsToEvictPerNode: 1": 2, "maxNoOfPodsToEvictPerNamespace: 3": 3, "maxNoOfPodsToEvictTotal: 1": 1} {
		s := newTainted(t, "", limit)
		b := s.pool.Node("b")
		b.Spec.Taints = s.a.Spec.Taints
		s.Pods("web", 12, "100m", "128Mi").On(s.a, b)
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{0, want}, {59 * time.Second, 0}, {time.Second, want}} {
			if got := s.after(step.after, "open").Evictions; len(got) != step.want {
				t.Errorf("%s: %d evictions after %s more, want %d", limit, len(got), step.after, step.want)
			}
		}
	}
}

func TestAViolatorThatMustStayTakesNoShareOfTheLimit(t *testing.T) {
	s := newTainted(t, "", "maxNoOfPodsToEvictTotal: 1")
	b := s.pool.Node("b")
	b.Spec.Taints = s.a.Spec.Taints
	s.Pods("tied", 1, "100m", "128Mi", plantest.Select(corev1.LabelHostname, "a")).On(s.a)
	s.Pods("free", 1, "100m", "128Mi").On(b)
	p := s.Make()
	warned := slices.ContainsFunc(p.Warnings, func(w string) bool { return strings.Contains(w, "apps/tied-0 does not tolerate its node a") })
	if got := violatorsOf(p); got != "free-0" || !warned {
		t.Errorf("evicts %q and warns %q, want free-0 and a warning of tied-0", got, p.Warnings)
	}
}

func TestRoomIsMadeBeforeAViolatorIsEvicted(t *testing.T) {
	s := newTainted(t, "", "")
	s.Pods("web", 2, "3", "1Gi").On(s.a, s.spare)
	for _, buys := range []string{"amd+1", ""} {
		if p, actions := s.WantStep(buys); violatorsOf(p) != "web-0" || len(actions.Evictions) > 0 {
			t.Fatalf("plans to evict %q and evicts %q, want web-0 and none yet", violatorsOf(p), evictionsOf(actions))
		}
		s.Advance(time.Minute)
	}
	s.pool.Start()
	if got := evictionsOf(s.after(time.Second, "open")); got != "web-0" {
		t.Errorf("evicted %q, want web-0", got)
	}
}
