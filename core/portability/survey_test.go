package portability_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/portability"
	"github.com/archscaler/archscaler/nodepools"
)

func cpus(n int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(n, resource.DecimalSI)}
}

func pool(of arch.Set, hourly float64, taints ...corev1.Taint) plan.PoolStatus {
	return plan.PoolStatus{Price: plan.Price{Hourly: hourly}, Pool: &nodepools.Pool{Template: nodepools.Template{Arch: of, Allocatable: cpus(10), Taints: taints}}}
}

func pod(name string, cpu int64, images ...string) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: name}}
	for _, image := range images {
		p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Image: image})
	}
	p.Spec.Containers[0].Resources.Requests = cpus(cpu)
	return p
}

// judge goes by an image's name.
func judge(_ arch.Query, image string) arch.Verdict {
	switch {
	case image == "both":
		return arch.Verdict{Set: arch.AMD64 | arch.ARM64}
	case strings.HasPrefix(image, "amd"):
		return arch.Verdict{Set: arch.AMD64}
	}
	return arch.Verdict{Problem: "down"}
}

func survey(pools []plan.PoolStatus, options arch.Options, pods ...*corev1.Pod) *portability.Survey {
	store := cluster.NewStore()
	store.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "arm", Labels: map[string]string{corev1.LabelArchStable: "arm64"}}})
	for _, p := range pods {
		store.Put(p)
	}
	options.Images.Inspect = true
	return portability.Make(store.Snapshot(), pools, options, judge)
}

func TestSurvey(t *testing.T) {
	moved, pinned, annotated := pod("moved", 1, "both"), pod("pinned", 2, "both"), pod("annotated", 3, "both")
	moved.Spec.NodeName = "arm"
	pinned.Spec.NodeSelector = map[string]string{corev1.LabelArchStable: "amd64"}
	annotated.Annotations = map[string]string{arch.Annotation: "amd64"}
	// A CPU costs 0.02 USD an hour less on arm64, which is 14.60 a month.
	got := survey([]plan.PoolStatus{pool(arch.AMD64, 1), pool(arch.ARM64, 0.8)}, arch.DefaultOptions(),
		moved, pinned, annotated, pod("free", 1, "both"), pod("small", 4, "both", "amd-a"), pod("large", 5, "amd-b"),
		pod("twice", 10, "amd-a", "amd-b"), pod("unknown", 6, "both", "lost"), pod("huge", 11, "both"))

	var lines []string
	for _, w := range got.Workloads {
		lines = append(lines, fmt.Sprint(w.Name, " ", w.Status, w.HeldBy, w.MonthlySaving))
	}
	for _, image := range got.Images {
		lines = append(lines, fmt.Sprint(image.Name, image.Workloads, image.MonthlySaving, image.SharedMonthlySaving, image.Problem))
	}
	want := []string{
		"twice HeldByImage[amd-a amd-b] 146", "unknown Unknown[lost] 87.6", "large HeldByImage[amd-b] 73", "small HeldByImage[amd-a] 58.4",
		"annotated HeldByAnnotation[] 43.8", "pinned HeldBySelector[] 29.2", "free Portable[] 14.6", "huge Portable[] 0", "moved OnArm64[] 0",
		"lost[apps/unknown] 87.6 0down", "amd-b[apps/large apps/twice] 73 146", "amd-a[apps/small apps/twice] 58.4 146",
	}
	if diff := cmp.Diff(want, append(lines, got.Warnings...)); diff != "" {
		t.Errorf("survey (-want +got):\n%s", diff)
	}
}

func TestWhatAMoveSaves(t *testing.T) {
	amd := pool(arch.AMD64, 1)
	for _, c := range []struct {
		name        string
		pools       []plan.PoolStatus
		performance float64
		want        float64
	}{
		{"the cheapest pool of each", []plan.PoolStatus{amd, pool(arch.AMD64, 2), pool(arch.ARM64, 0.9), pool(arch.ARM64, 0.5)}, 1, 365},
		{"arm64 is dearer", []plan.PoolStatus{amd, pool(arch.ARM64, 1.1)}, 1, 0},
		{"arm64 is faster", []plan.PoolStatus{amd, pool(arch.ARM64, 1)}, 2, 365},
		{"a pool for others", []plan.PoolStatus{amd, pool(arch.ARM64, 0.5, corev1.Taint{Key: "infra", Effect: "NoSchedule"})}, 1, 0},
		{"a taint that marks arm64", []plan.PoolStatus{amd, pool(arch.ARM64, 0.5, corev1.Taint{Key: "arch", Value: "arm64", Effect: "NoSchedule"})}, 1, 365},
		{"no arm64 pool: c6i against c7g", []plan.PoolStatus{amd}, 1, 45.63},
	} {
		options := arch.DefaultOptions()
		options.Performance["arm64"] = c.performance
		if got := survey(c.pools, options, pod("web", 10, "both")).Workloads[0].MonthlySaving; got < c.want-0.011 || got > c.want+0.011 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
