// Package scene makes random clusters that exercise every scheduling rule. The
// objects are valid, and written as a person would: without defaults.
package scene

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is any API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Scene is a cluster.
type Scene struct {
	// Objects lists each object after those that it refers to.
	Objects []Object
	Nodes   []*corev1.Node
	// Probes are the pending pods.
	Probes []Probe
}

// Probe is a pending pod, with the names of the features that it was given.
type Probe struct {
	*corev1.Pod
	Features []string
}

// Size says how large a scene is, and for which Kubernetes.
type Size struct {
	Nodes, Probes int
	// Minor leaves out the features that this version lacks.
	Minor int
}

type maker struct {
	*rand.Rand
	Size
	Scene
	serial int
}

var (
	namespaces = []string{"red", "green", "blue"}
	zones      = []string{"a", "b", "c"}
	deleted    = metav1.Unix(1_800_000_000, 0)
)

const (
	widgets      corev1.ResourceName = "example.com/widgets"
	hugePages    corev1.ResourceName = "hugepages-2Mi"
	runtimeClass                     = "sandbox"
	rack                             = "rack"
)

// New returns the scene of a seed.
func New(seed uint64, size Size) Scene {
	m := &maker{Rand: rand.New(rand.NewPCG(seed, 0)), Size: size}
	for _, name := range namespaces {
		m.add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: m.labels(map[string][]string{"team": {"x", "y"}})}})
	}
	m.add(&nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: runtimeClass}, Handler: runtimeClass,
		Overhead: &nodev1.Overhead{PodFixed: m.amounts(3)},
	})
	m.addStorageClasses()
	for i := range size.Nodes {
		m.addNode(fmt.Sprint("n", i))
	}
	for range size.Nodes * (1 + m.IntN(4)) {
		m.addResident()
	}
	for range size.Probes {
		pod := m.pod()
		features := m.decorate(pod, 1+m.IntN(2), m.IntN(3) > 0)
		m.add(pod)
		m.Scene.Probes = append(m.Scene.Probes, Probe{pod, features})
	}
	return m.Scene
}

func (m *maker) add(object Object) { m.Objects = append(m.Objects, object) }

func (m *maker) name(kind string) string {
	m.serial++
	return fmt.Sprint(kind, "-", m.serial)
}

func (m *maker) oneIn(n int) bool { return m.IntN(n) == 0 }

func pick[T any](m *maker, from ...T) T { return from[m.IntN(len(from))] }

// some returns one or two different elements.
func some[T any](m *maker, from ...T) (picked []T) {
	for _, i := range m.Perm(len(from))[:min(len(from), 1+m.IntN(2))] {
		picked = append(picked, from[i])
	}
	return picked
}

// vocabulary has the values of some label keys.
type vocabulary map[string][]string

// labels gives most keys a value.
func (m *maker) labels(v vocabulary) map[string]string {
	labels := map[string]string{}
	for _, key := range v.keys() {
		if !m.oneIn(6) {
			labels[key] = pick(m, v[key]...)
		}
	}
	return labels
}

func (v vocabulary) keys() []string { return slices.Sorted(maps.Keys(v)) }

var nodeLabels = vocabulary{
	corev1.LabelTopologyZone: zones,
	corev1.LabelArchStable:   {"amd64", "arm64"},
	rack:                     {"r1", "r2", "r3", "r4", ""},
	"generation":             {"5", "6", "7"},
}

var taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule}

func (m *maker) addNode(name string) {
	// The resource version keeps a node in a file from being completed as its kubelet would.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1", Labels: m.labels(nodeLabels)}}
	if !m.oneIn(8) {
		node.Labels[corev1.LabelHostname] = pick(m, name, "host-"+name)
	}
	if m.oneIn(5) {
		node.Labels[corev1.LabelFailureDomainBetaZone] = pick(m, zones...)
	}
	if m.oneIn(4) {
		for _, key := range some(m, "dedicated", "spot") {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: pick(m, "", "x"), Effect: pick(m, taintEffects...)})
		}
	}
	if m.oneIn(12) {
		node.Spec.Unschedulable = true
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU:              steps(corev1.ResourceCPU, 4+m.IntN(16)),
		corev1.ResourceMemory:           steps(corev1.ResourceMemory, 4+m.IntN(16)),
		corev1.ResourceEphemeralStorage: steps(corev1.ResourceEphemeralStorage, m.IntN(8)),
		corev1.ResourcePods:             steps(corev1.ResourcePods, pick(m, 3, 5, 110, 110, 110, 110, 110, 110)),
	}
	for _, extra := range some(m, widgets, hugePages) {
		node.Status.Allocatable[extra] = steps(extra, m.IntN(5))
	}
	node.Status.Capacity = node.Status.Allocatable
	m.add(node)
	m.Scene.Nodes = append(m.Scene.Nodes, node)
	m.addAttachLimits(name)
}

// steps returns a multiple of a coarse unit, so that pods often fit exactly.
func steps(name corev1.ResourceName, n int) resource.Quantity {
	switch name {
	case corev1.ResourceCPU:
		return *resource.NewMilliQuantity(int64(n)*250, resource.DecimalSI)
	case corev1.ResourcePods, widgets:
		return *resource.NewQuantity(int64(n), resource.DecimalSI)
	}
	return *resource.NewQuantity(int64(n)<<28, resource.BinarySI)
}

// amounts returns CPU, memory or both, each of at most so many steps.
func (m *maker) amounts(most int) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, name := range some(m, corev1.ResourceCPU, corev1.ResourceMemory) {
		list[name] = steps(name, m.IntN(most+1))
	}
	return list
}

// podLabels has an empty value, which is not the same as none.
var podLabels = vocabulary{"app": {"web", "db", "cache", "queue"}, "track": {"stable", "canary", ""}}

func (m *maker) pod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: m.name("pod"), Namespace: pick(m, "red", "red", "red", "green", "blue"), Labels: m.labels(podLabels)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{m.container(1)}, Affinity: &corev1.Affinity{}},
	}
}

func (m *maker) container(most int) corev1.Container {
	return corev1.Container{Name: m.name("c"), Image: "registry.example/app:1", Resources: corev1.ResourceRequirements{Requests: m.amounts(most)}}
}

// addResident binds a pod to any node, whether or not it fits there.
func (m *maker) addResident() {
	pod := m.pod()
	pod.Spec.NodeName = pick(m, m.Scene.Nodes...).Name
	m.decorate(pod, m.IntN(3), false)
	switch m.IntN(12) {
	case 0, 1:
		pod.DeletionTimestamp = &deleted
	case 2:
		pod.Status.Phase = pick(m, corev1.PodSucceeded, corev1.PodFailed)
	case 3, 4:
		m.resize(pod)
	}
	m.add(pod)
}
