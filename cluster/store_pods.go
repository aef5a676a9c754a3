package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podStore keeps pods in their compact form, sorted into classes.
type podStore struct {
	pods    map[types.NamespacedName]*Pod
	specs   map[string]*Spec
	classes map[string]*Class
	sorted  []*Class // nil when a class came or went
	storage storage
	images  imageStore

	// fresh pods have no class yet: it depends on selectors and claims that may
	// arrive after them, so they get one when a snapshot is taken.
	fresh   []*Pod
	onNode  map[string]*bucket
	pending map[*Class]*bucket

	// relevant lists, in order, the label keys that some selector reads.
	relevant       []string
	selectorKeys   map[string]int // how many specs read each key
	changedStorage bool

	scratch fingerprint
}

// bucket is the pods of one node, or the pending pods of one class.
type bucket struct {
	groups  []Group
	added   []*Pod
	size    int
	changed bool
}

func newPodStore() podStore {
	return podStore{
		pods: map[types.NamespacedName]*Pod{}, specs: map[string]*Spec{}, classes: map[string]*Class{},
		onNode: map[string]*bucket{}, pending: map[*Class]*bucket{}, selectorKeys: map[string]int{},
		images: newImageStore(),
		storage: storage{
			claims:  map[types.NamespacedName]*corev1.PersistentVolumeClaim{},
			volumes: map[string]*corev1.PersistentVolume{},
			classes: map[string]*storagev1.StorageClass{},
			users:   map[types.NamespacedName]int{},
		},
	}
}

func (s *podStore) apply(object *corev1.Pod, present bool) (changed bool) {
	name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	old := s.pods[name]
	var pod *Pod
	if present {
		pod = s.convert(object)
	}
	if pod == old || pod != nil && old != nil && pod.same(old) {
		return false
	}
	s.countClaims(old, pod)
	if pod != nil {
		pod.spec.pods++
		pod.images.pods++
		s.fresh = append(s.fresh, pod)
	}
	if old != nil {
		s.retire(old)
		s.releaseSpec(old.spec)
		s.images.release(old.images)
	}
	set(s.pods, name, pod, pod != nil)
	return true
}

// countClaims takes nil for a pod that is new or gone.
func (s *podStore) countClaims(old, pod *Pod) {
	if old != nil && pod != nil && sameClaims(old.claims, pod.claims) {
		return
	}
	if old != nil && s.storage.count(old, -1) {
		s.changedStorage = true
	}
	if pod != nil && s.storage.count(pod, 1) {
		s.changedStorage = true
	}
}

// convert returns nil for a pod that takes no room and needs none from us.
func (s *podStore) convert(object *corev1.Pod) *Pod {
	if phase := object.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		return nil
	}
	pod := newPod(object)
	daemon := pod.belongsToNode(object)
	if pod.Node == "" && (daemon || pod.Terminating()) {
		return nil
	}
	src := sourceOf(object, daemon)
	s.scratch = s.scratch[:0]
	s.scratch.spec(src)
	if pod.spec = s.specs[string(s.scratch)]; pod.spec == nil {
		pod.spec = newSpec(src, s.scratch)
		s.specs[pod.spec.key] = pod.spec
		s.countSelectorKeys(pod.spec, 1)
	}
	pod.images = s.images.intern(object)
	return pod
}

func (s *podStore) releaseSpec(spec *Spec) {
	if spec.pods--; spec.pods == 0 {
		delete(s.specs, spec.key)
		s.countSelectorKeys(spec, -1)
	}
}

func (s *podStore) countSelectorKeys(spec *Spec, delta int) {
	for _, key := range spec.labelKeys {
		count := s.selectorKeys[key] + delta
		set(s.selectorKeys, key, count, count > 0)
	}
}

// retire takes a pod out of its class and bucket. Earlier snapshots keep it.
func (s *podStore) retire(pod *Pod) {
	pod.gone = true
	class := pod.Class
	if class == nil {
		return
	}
	b := s.bucketOf(pod)
	b.changed = true
	if b.size--; b.size == 0 && pod.Node == "" {
		delete(s.pending, class)
	} else if b.size == 0 {
		delete(s.onNode, pod.Node)
	}
	if class.pods--; class.pods == 0 {
		delete(s.classes, class.key)
		s.sorted = nil
	}
}

func (s *podStore) bucketOf(pod *Pod) *bucket {
	if pod.Node == "" {
		return bucketAt(s.pending, pod.Class)
	}
	return bucketAt(s.onNode, pod.Node)
}

func bucketAt[K comparable](buckets map[K]*bucket, key K) *bucket {
	b := buckets[key]
	if b == nil {
		b = &bucket{}
		buckets[key] = b
	}
	return b
}

// classify gives a class to every pod that lacks the right one.
func (s *podStore) classify(budgets []*Budget, daemons []Daemon) {
	relevant := slices.Collect(maps.Keys(s.selectorKeys))
	for _, budget := range budgets {
		relevant = append(relevant, budget.labelKeys()...)
	}
	for _, daemon := range daemons {
		relevant = append(relevant, daemon.Class.labelKeys...)
	}
	slices.Sort(relevant)
	relevant = slices.Compact(relevant)
	changedKeys := !slices.Equal(relevant, s.relevant)
	s.relevant = relevant

	if len(s.classes) > 0 && (changedKeys || s.changedStorage || len(s.images.changed) > 0) {
		s.reclassify(func(pod *Pod) bool { return changedKeys || s.changedStorage && pod.Claims || pod.images.changed })
	}
	s.images.settle()
	for _, pod := range s.fresh {
		if !pod.gone {
			s.admit(pod)
		}
	}
	s.fresh, s.changedStorage = nil, false
}

// reclassify makes fresh copies of the suspect pods whose class has changed.
func (s *podStore) reclassify(suspect func(*Pod) bool) {
	for name, pod := range s.pods {
		if pod.Class == nil || !suspect(pod) {
			continue
		}
		if s.describe(pod); string(s.scratch) != pod.Class.key {
			next := *pod
			next.Class = nil
			s.retire(pod)
			s.pods[name], s.fresh = &next, append(s.fresh, &next)
		}
	}
}

// describe returns a pod's traits, and leaves its class's key in the scratch buffer.
func (s *podStore) describe(pod *Pod) traits {
	t := traits{
		spec:        pod.spec,
		volumes:     s.storage.resolve(pod),
		arch:        pod.spec.Selection.Arch,
		terminating: pod.Terminating(),
	}
	if t.arch == 0 && !pod.spec.Daemon {
		verdict := s.images.verdictOf(pod.images)
		t.arch, t.inspecting = verdict.Set, verdict.Pending && pod.Node == ""
	}
	s.scratch = s.scratch[:0]
	s.scratch.class(t, pod.Labels, s.relevant)
	return t
}

func (s *podStore) admit(pod *Pod) {
	t := s.describe(pod)
	if pod.Class = s.classes[string(s.scratch)]; pod.Class == nil {
		pod.Class = newClass(t, project(pod.Labels, s.relevant), s.scratch)
		s.classes[pod.Class.key], s.sorted = pod.Class, nil
	}
	pod.Class.pods++
	b := s.bucketOf(pod)
	b.added, b.size, b.changed = append(b.added, pod), b.size+1, true
}

func (s *podStore) sortedClasses() []*Class {
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.classes), compareClasses)
	}
	return s.sorted
}

func (s *podStore) pendingGroups() []Group {
	groups := make([]Group, 0, len(s.pending))
	for _, class := range s.sortedClasses() {
		if b := s.pending[class]; b != nil {
			b.refresh()
			groups = append(groups, b.groups...)
		}
	}
	return groups
}

// groupsOn returns a node's pods, and whether they may differ from last time.
func (s *podStore) groupsOn(node string) (groups []Group, changed bool) {
	b := s.onNode[node]
	if b == nil {
		return nil, true
	}
	changed = b.refresh()
	return b.groups, changed
}

func (b *bucket) refresh() (changed bool) {
	if !b.changed {
		return false
	}
	pods := slices.AppendSeq(make([]*Pod, 0, b.size), Pods(b.groups))
	pods = slices.DeleteFunc(append(pods, b.added...), func(pod *Pod) bool { return pod.gone })
	b.groups, b.added, b.changed = GroupPods(pods), nil, false
	return true
}
