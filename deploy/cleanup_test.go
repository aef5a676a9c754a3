package deploy

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

const deleteAnnotation = "machine.openshift.io/delete-machine"

func (s site) mark(node *corev1.Node, marks plan.Marks, change func()) {
	s.Edit(node, func() {
		*node = *marks.On(node)
		change()
	})
}

func (s site) annotate(machine *machinev1.Machine, annotations map[string]string) {
	s.Edit(machine, func() {
		for key, value := range annotations {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, value)
		}
	})
}

func (s site) nominated(name, node string) *corev1.Pod {
	pod := harness.Pod(name)
	pod.Spec.SchedulerName = "none" // the real one could clear the nomination itself
	s.Create(pod)
	pod.Status.NominatedNodeName = node
	s.Must(s.Client.Status().Update(s.t.Context(), pod))
	return pod
}

// closure lists what keeps pods off a node, but for the taint that follows a cordon.
func closure(node *corev1.Node) string {
	var words []string
	if node.Spec.Unschedulable {
		words = append(words, "cordon")
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key != corev1.TaintNodeUnschedulable {
			words = append(words, taint.Key)
		}
	}
	return strings.Join(append(words, ourKeys(node.Annotations)...), " ")
}

func ourKeys(annotations map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(annotations)), func(key string) bool { return !strings.HasPrefix(key, "archscaler.io/") })
}

func TestCleanupTakesOnlyWhatIsOurs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.AddPools(harness.Pool{Name: "work", Type: "m6i.xlarge", Replicas: 6})
	nodes := s.AwaitNodes("work", 6)
	s.SetConfig("scaleDown: {enabled: false}")
	cleanup := func(flags ...string) (string, error) {
		out, err := testcluster.Command(s.Program(), append(flags, "cleanup", "--kubeconfig", s.Kubeconfig(s.Config))...).CombinedOutput()
		return string(out), err
	}

	controller := s.Run("--leader-elect")
	s.Await("the status", func() bool { return s.exists(&corev1.ConfigMap{ObjectMeta: homed("archscaler-status")}) })
	if out, err := cleanup("--timeout=2s"); err == nil || !strings.Contains(out, "stop that process first") {
		t.Errorf("beside a running controller: %v\n%s", err, out)
	}
	state := &corev1.ConfigMap{ObjectMeta: homed(plan.MemoryConfigMap)}
	if !s.exists(state) {
		t.Fatal("the state of a running controller is gone")
	}
	controller.Stop()

	draining := plan.Marks{DrainingSince: 1, Reason: plan.Underused}
	s.mark(&nodes[0], plan.Marks{HeldSince: 1}, func() {
		nodes[0].Spec.Taints = append(nodes[0].Spec.Taints, corev1.Taint{Key: "team", Effect: corev1.TaintEffectNoSchedule})
	})
	s.mark(&nodes[1], draining, func() {})
	s.mark(&nodes[2], draining, func() { nodes[2].Annotations["machineconfiguration.openshift.io/state"] = "Working" })
	s.mark(&nodes[3], plan.Marks{CandidateSince: 1, Reason: plan.Empty}, func() { nodes[3].Spec.Unschedulable = true })
	s.mark(&nodes[4], plan.Marks{DrainingSince: 1}, func() {}) // as the stock autoscaler leaves it
	s.mark(&nodes[5], plan.Marks{CandidateSince: 1}, func() {})
	want := []string{"team", "", "cordon", "cordon", "cordon " + plan.DeletionTaint, plan.CandidateTaint}

	machines := s.MachinesOf("work")
	s.annotate(&machines[0], map[string]string{"archscaler.io/removing": "true", deleteAnnotation: "archscaler"})
	s.annotate(&machines[1], map[string]string{"archscaler.io/shielded": `{"version":1,"annotations":{"` + deleteAnnotation + `":"by-hand"}}`})
	s.annotate(&machines[2], map[string]string{deleteAnnotation: "yes"})
	set := s.MachineSet("work")
	s.Edit(set, func() { set.Annotations["archscaler.io/lowered-for"] = `{"version":1,"machines":["gone"]}` })

	s.Edit(state, func() { state.Data[plan.MemoryKey] = `{"version":1,"orders":[{"node":"` + nodes[0].Name + `"}]}` })
	steered, preempting, gated := s.nominated("steered", nodes[0].Name), s.nominated("preempting", nodes[5].Name), harness.Pod("gated")
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "archscaler.io/image-inspection"}, {Name: "example.test/quota"}}
	s.Create(gated)

	for range 2 { // the second run finds nothing to do
		if out, err := cleanup(); err != nil {
			t.Fatalf("cleanup: %v\n%s", err, out)
		}
	}
	s.requireNoState()
	var got []string
	for i := range nodes {
		s.exists(&nodes[i])
		got = append(got, closure(&nodes[i]))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
	for i, want := range []string{"", "by-hand", "yes"} {
		if m := &machines[i]; !s.exists(m) || m.DeletionTimestamp != nil || m.Annotations[deleteAnnotation] != want || len(ourKeys(m.Annotations)) > 0 {
			t.Errorf("machine %d has %v, want only the delete annotation %q", i, m.Annotations, want)
		}
	}
	if left := ourKeys(s.MachineSet("work").Annotations); len(left) > 0 {
		t.Errorf("the MachineSet has %q", left)
	}
	if !s.exists(steered) || !s.exists(preempting) || steered.Status.NominatedNodeName != "" || preempting.Status.NominatedNodeName == "" {
		t.Errorf("our nomination is %q, and the other %q", steered.Status.NominatedNodeName, preempting.Status.NominatedNodeName)
	}
	if !s.exists(gated) || !slices.Equal(gated.Spec.SchedulingGates, []corev1.PodSchedulingGate{{Name: "example.test/quota"}}) {
		t.Errorf("the gates are %v", gated.Spec.SchedulingGates)
	}
	if !s.exists(&corev1.ConfigMap{ObjectMeta: homed("archscaler")}) || s.Replicas("work") != 6 {
		t.Error("the config or a replica is gone")
	}
}
