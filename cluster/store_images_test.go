package cluster_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
)

func podWithImage(name, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Image: image}}},
	}
}

func expectArchitectures(t *testing.T, s *cluster.Snapshot, want string) {
	t.Helper()
	got := map[string]string{}
	for pod := range cluster.Pods(s.Pending) {
		if got[pod.Name] = pod.Class.Arch.String(); pod.Class.Inspecting {
			got[pod.Name] = "?"
		}
	}
	if got := fmt.Sprint(got, s.Warnings); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVerdictsReclassifyPods(t *testing.T) {
	store := cluster.NewStore()
	selecting, annotated := podWithImage("selecting", "unasked"), podWithImage("annotated", "web")
	selecting.Spec.NodeSelector = map[string]string{corev1.LabelArchStable: "amd64"}
	annotated.Annotations = map[string]string{arch.Annotation: "s390x"}
	for _, pod := range []*corev1.Pod{selecting, annotated, podWithImage("web", "web"), podWithImage("db", "db")} {
		store.Put(pod)
	}
	first := store.Snapshot()
	const atFirst = "map[annotated:s390x db: selecting:amd64 web:] []"
	expectArchitectures(t, first, atFirst)

	verdicts := map[string]arch.Verdict{"web": {Pending: true}, "db": {Problem: "down"}}
	judge := func(q arch.Query) arch.Verdict {
		return q.Decide(func(image string) arch.Verdict {
			if image == "unasked" {
				t.Error("asked about a pod whose selector decides")
			}
			return verdicts[image]
		})
	}
	store.JudgeBy(judge)
	expectArchitectures(t, store.Snapshot(), "map[annotated:s390x db: selecting:amd64 web:?] [down]")

	verdicts["web"] = arch.Verdict{Set: arch.AMD64 | arch.ARM64}
	if !store.JudgeBy(judge) {
		t.Error("a new verdict counted as no change")
	}
	last := store.Snapshot()
	expectArchitectures(t, last, "map[annotated:s390x db: selecting:amd64 web:amd64,arm64] [down]")
	if store.JudgeBy(judge) || store.Snapshot() != last {
		t.Error("the same verdicts counted as a change")
	}

	store.Put(podWithImage("db", "web"))
	expectArchitectures(t, store.Snapshot(), "map[annotated:s390x db:amd64,arm64 selecting:amd64 web:amd64,arm64] []")
	if queries := store.Queries(); len(queries) != 2 {
		t.Errorf("the store keeps %v", queries)
	}
	expectArchitectures(t, first, atFirst)
}

func BenchmarkPutPodsWithImages(b *testing.B) {
	pods := make([]*corev1.Pod, 5000)
	for i := range pods {
		pods[i] = podWithImage(fmt.Sprint("pod-", i), fmt.Sprintf("registry.example/team/app-%d:1.2.3", i%50))
	}
	for b.Loop() {
		store := cluster.NewStore()
		for _, pod := range pods {
			store.Put(pod)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(pods)), "ns/pod")
}
