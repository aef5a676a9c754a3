package machineapi

import (
	"math"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var noon = time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)

func tenDaysOld(edit func(*machinev1.Machine)) *machinev1.Machine {
	m := &machinev1.Machine{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(noon.AddDate(0, 0, -10)), Annotations: map[string]string{}},
		Status:     machinev1.MachineStatus{NodeRef: &corev1.ObjectReference{}},
	}
	edit(m)
	return m
}

func annotated(m *machinev1.Machine) { m.Annotations[DeleteAnnotation] = "yes" }
func failed(m *machinev1.Machine)    { m.Status.ErrorMessage = new("gone") }
func healthy(*machinev1.Machine)     {}

func TestDeleteScore(t *testing.T) {
	for _, tc := range []struct {
		name                   string
		edit                   func(*machinev1.Machine)
		random, oldest, newest float64
	}{
		{"healthy", healthy, 20, 31.6, 68.4},
		{"annotated", annotated, 50, 100, 100},
		{"old annotation", func(m *machinev1.Machine) { m.Annotations[oldDeleteAnnotation] = "yes" }, 50, 100, 100},
		{"empty annotation", func(m *machinev1.Machine) { m.Annotations[DeleteAnnotation] = "" }, 20, 31.6, 68.4},
		{"failed", failed, 50, 100, 100},
		{"no node", func(m *machinev1.Machine) { m.Status.NodeRef = nil }, 40, 31.6, 68.4},
		{"an hour old", func(m *machinev1.Machine) { m.CreationTimestamp.Time = noon.Add(-time.Hour) }, 20, 0.2, 99.8},
	} {
		for policy, want := range map[machinev1.MachineSetDeletePolicy]float64{"": tc.random, "Random": tc.random, "Oldest": tc.oldest, "Newest": tc.newest} {
			if got := deleteScore(policy, tenDaysOld(tc.edit), noon); math.Abs(got-want) > 0.05 {
				t.Errorf("%s under %q scores %.1f, want %.1f", tc.name, policy, got, want)
			}
		}
	}
}

func TestAFailedMachineTiesWithAnAnnotatedOne(t *testing.T) {
	machines := []*machinev1.Machine{tenDaysOld(healthy), tenDaysOld(annotated), tenDaysOld(failed)}
	picked := map[*machinev1.Machine]bool{}
	for range 100 {
		picked[victims("", machines, 1, noon)[0]] = true
	}
	if picked[machines[0]] || len(picked) != 2 {
		t.Errorf("%d machines were picked, want the annotated and the failed one", len(picked))
	}
}
