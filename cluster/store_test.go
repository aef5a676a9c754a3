package cluster_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/archscaler/archscaler/cluster"
)

// dice makes objects from so few names and values that they keep meeting.
type dice struct{ *rand.Rand }

func oneOf[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

func (d dice) name() string { return oneOf(d, "a", "b", "c") }

func (d dice) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{oneOf(d, "app", "tier"): d.name()}}
}

func (d dice) podSpec() corev1.PodSpec {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(oneOf(d, "1", "2"))}
	spec := corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}
	switch d.IntN(8) {
	case 0:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: d.selector()}}
	case 1, 2:
		spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: d.name()}}}}
	}
	return spec
}

func (d dice) pod() *corev1.Pod {
	pod := &corev1.Pod{Spec: d.podSpec()}
	pod.Namespace, pod.Name, pod.Labels = "apps", d.name()+d.name(), map[string]string{"app": d.name(), "tier": d.name()}
	pod.Spec.NodeName = oneOf(d, "", d.name())
	pod.Status.Phase = oneOf(d, corev1.PodPending, corev1.PodRunning, corev1.PodRunning, corev1.PodSucceeded)
	pod.DeletionTimestamp = oneOf(d, nil, nil, nil, &metav1.Time{Time: time.Unix(1, 0)})
	return pod
}

func (d dice) object() runtime.Object {
	global, local := metav1.ObjectMeta{Name: d.name()}, metav1.ObjectMeta{Namespace: "apps", Name: d.name()}
	switch d.IntN(16) {
	case 0, 1:
		global.Labels = map[string]string{"zone": d.name()}
		return &corev1.Node{ObjectMeta: global}
	case 2:
		driver := storagev1.CSINodeDriver{Name: "disk", Allocatable: &storagev1.VolumeNodeResources{Count: new(d.Int32N(3))}}
		return &storagev1.CSINode{ObjectMeta: global, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}}}
	case 3:
		return &corev1.PersistentVolumeClaim{ObjectMeta: local, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: oneOf(d, "", d.name()), StorageClassName: new(d.name())}}
	case 4:
		global.Labels = map[string]string{corev1.LabelTopologyZone: d.name()}
		source := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk"}}
		return &corev1.PersistentVolume{ObjectMeta: global, Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source}}
	case 5:
		return &storagev1.StorageClass{ObjectMeta: global, Provisioner: "disk", VolumeBindingMode: oneOf(d, nil, new(storagev1.VolumeBindingWaitForFirstConsumer))}
	case 6:
		return &policyv1.PodDisruptionBudget{ObjectMeta: local, Spec: policyv1.PodDisruptionBudgetSpec{Selector: d.selector()}}
	case 7:
		return &appsv1.ReplicaSet{ObjectMeta: local, Spec: appsv1.ReplicaSetSpec{Replicas: new(d.Int32N(3))}}
	case 8:
		return &appsv1.DaemonSet{ObjectMeta: local, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: d.podSpec()}}}
	}
	return d.pod()
}

func describe(s *cluster.Snapshot) string {
	var out strings.Builder
	for _, node := range s.Nodes {
		fmt.Fprintln(&out, "node", node.Name, node.Shape, node.Allocatable, node.Requested, len(node.Groups))
	}
	for group := range s.Groups() {
		fmt.Fprintln(&out, "group", group.Class.ID, group.Class.Labels, group.Class.Requests, group.Class.Volumes.Unresolved, slices.Contains(s.Classes, group.Class))
		for _, pod := range group.Pods {
			fmt.Fprintln(&out, " ", pod.PodFacts, pod.Labels, pod.Class == group.Class)
		}
	}
	for _, class := range s.Classes {
		fmt.Fprintln(&out, "class", class.ID, class.Slot)
	}
	fmt.Fprintln(&out, s.Replicas, len(s.Budgets), len(s.Daemons))
	return out.String()
}

func TestUpdatesEqualAColdLoad(t *testing.T) {
	for seed := range uint64(12) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		store, present := cluster.NewStore(), map[string]runtime.Object{}
		earlier := store.Snapshot()
		was := describe(earlier)
		for step := range 300 {
			object := d.object()
			if key := fmt.Sprintf("%T %s", object, object.(metav1.Object).GetName()); d.IntN(4) == 0 {
				store.Delete(object)
				delete(present, key)
			} else {
				store.Put(object)
				present[key] = object
			}
			if d.IntN(4) > 0 {
				continue
			}
			cold := cluster.NewStore()
			for _, key := range slices.Sorted(maps.Keys(present)) {
				cold.Put(present[key])
			}
			now := store.Snapshot()
			if diff := cmp.Diff(describe(cold.Snapshot()), describe(now)); diff != "" {
				t.Fatalf("seed %d, step %d (-cold +updated):\n%s", seed, step, diff)
			}
			if diff := cmp.Diff(was, describe(earlier)); diff != "" {
				t.Fatalf("seed %d, step %d: an earlier snapshot changed:\n%s", seed, step, diff)
			}
			earlier, was = now, describe(now)
		}
	}
}

func TestAnUpdateThatChangesNothingKeepsTheSnapshot(t *testing.T) {
	store, pod := cluster.NewStore(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	store.Put(pod)
	before := store.Snapshot()
	pod = pod.DeepCopy()
	pod.ResourceVersion, pod.Status.PodIP = "2", "10.0.0.1"
	if store.Put(pod); store.Snapshot() != before {
		t.Error("the snapshot is a new one")
	}
}
