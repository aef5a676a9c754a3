package replicas

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

// MaxPods limits the pods that the workloads of one input may stand for.
const MaxPods = 1_000_000

// Sink receives the pods and claims that the controllers would make or remove.
type Sink interface {
	Put(runtime.Object)
	Delete(runtime.Object)
}

// Result says what Reconcile did.
type Result struct {
	Added, Removed int
	Warnings       []string
}

// Reconcile brings each workload that is not settled to the pods that it wants.
// The pods of one workload share their template's maps and slices.
func (c *Census) Reconcile(ctx context.Context) (Result, error) {
	active := slices.DeleteFunc(slices.Clone(c.workloads), func(w *workload) bool { return w.settled })
	if err := checkSizes(active); err != nil {
		return Result{}, err
	}
	r := reconciler{Census: c}
	for _, w := range active {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		r.reconcile(w)
	}
	return r.Result, nil
}

func checkSizes(workloads []*workload) error {
	total := 0
	for _, w := range workloads {
		if w.replicas < 0 {
			return fmt.Errorf("%s: the number of replicas is negative: %d", w, w.replicas)
		}
		if total += w.wanted(); total > MaxPods {
			return fmt.Errorf("%s: its %d replicas take the input past the limit of %d", w, w.wanted(), MaxPods)
		}
	}
	return nil
}

type reconciler struct {
	*Census
	Result
}

func (r *reconciler) reconcile(w *workload) {
	wanted := w.wanted()
	if len(w.template.Spec.Containers) == 0 && wanted > 0 {
		if wanted > len(w.members) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s has no containers, so no pods are planned for it", w))
		}
		return
	}
	model, warnings := r.model(w)
	if w.previous != nil {
		keep := wanted
		if old, _ := r.model(w.previous); !equality.Semantic.DeepEqual(footprint(&old.Spec), footprint(&model.Spec)) {
			keep = 0
		}
		r.shrink(w, keep)
	}
	before := r.Added
	if set, ok := w.Object.(*appsv1.StatefulSet); ok {
		r.growStatefulSet(w, set, model)
	} else {
		for index := 0; r.Added-before < wanted-len(w.members); index++ {
			r.add(model, podName(w, index), nil)
		}
	}
	if r.Added > before {
		r.Warnings = append(r.Warnings, warnings...)
	}
}

// model returns the pod, still without a name, that w's controller would make.
func (r *reconciler) model(w *workload) (pod *corev1.Pod, warnings []string) {
	pod = &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       w.GetNamespace(),
			Labels:          w.template.Labels,
			Annotations:     w.template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(w, w.GetObjectKind().GroupVersionKind())},
		},
		Spec:   *w.template.Spec.DeepCopy(),
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
	return pod, r.policies.Pod(pod.Namespace, pod.Labels, &pod.Spec)
}

// footprint is the part of a spec that decides where a pod fits. A rollout that
// leaves it alone, such as one to a new image, ends with the same nodes.
func footprint(spec *corev1.PodSpec) corev1.PodSpec {
	sizes := func(containers []corev1.Container) (out []corev1.Container) {
		for _, c := range containers {
			out = append(out, corev1.Container{Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}, Ports: c.Ports, RestartPolicy: c.RestartPolicy})
		}
		return out
	}
	return corev1.PodSpec{
		InitContainers:            sizes(spec.InitContainers),
		Containers:                sizes(spec.Containers),
		Resources:                 spec.Resources,
		Overhead:                  spec.Overhead,
		NodeSelector:              spec.NodeSelector,
		Affinity:                  spec.Affinity,
		Tolerations:               spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints,
		Priority:                  spec.Priority,
	}
}

// shrink removes all but keep pods, choosing as w's controller would.
func (r *reconciler) shrink(w *workload, keep int) {
	kept := sets.New[string]()
	if set, ok := w.Object.(*appsv1.StatefulSet); ok {
		for i := range keep {
			kept.Insert(podName(w, firstOrdinal(set)+i))
		}
	} else {
		slices.SortFunc(w.members, lastToGo)
		for _, m := range w.members[:min(keep, len(w.members))] {
			kept.Insert(m.name)
		}
	}
	w.members = slices.DeleteFunc(w.members, func(m member) bool {
		if kept.Has(m.name) {
			return false
		}
		r.taken.Delete(ref{"Pod", w.GetNamespace(), m.name})
		r.sink.Delete(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.GetNamespace(), Name: m.name}})
		r.Removed++
		return true
	})
}

// lastToGo orders pods that have a node before those that wait, then by age.
func lastToGo(a, b member) int {
	switch {
	case a.bound == b.bound:
		return cmp.Or(a.created.Compare(b.created.Time), cmp.Compare(a.name, b.name))
	case a.bound:
		return -1
	}
	return 1
}

func (r *reconciler) growStatefulSet(w *workload, set *appsv1.StatefulSet, model *corev1.Pod) {
	// Names tell a StatefulSet's pods apart, but people name the pods that they
	// write freely: so the count has the last word.
	limit := r.Added + w.wanted() - len(w.members)
	for i := 0; i < w.wanted() && r.Added < limit; i++ {
		r.add(model, podName(w, firstOrdinal(set)+i), set.Spec.VolumeClaimTemplates)
	}
}

func firstOrdinal(set *appsv1.StatefulSet) int {
	if set.Spec.Ordinals == nil {
		return 0
	}
	return int(set.Spec.Ordinals.Start)
}

func podName(w *workload, index int) string { return w.GetName() + "-" + strconv.Itoa(index) }

// add makes a pod and its claims, unless the name is taken.
func (r *reconciler) add(model *corev1.Pod, name string, claims []corev1.PersistentVolumeClaim) {
	if !r.take(ref{"Pod", model.Namespace, name}) {
		return
	}
	pod := *model
	pod.Name = name
	for _, template := range claims {
		claimName := template.Name + "-" + name
		r.claim(&pod, claimName, template.ObjectMeta, template.Spec)
		pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Name == template.Name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName},
		}})
	}
	r.EphemeralClaims(&pod)
	r.sink.Put(&pod)
	r.Added++
}

func (c *Census) take(name ref) (wasFree bool) {
	wasFree = !c.taken.Has(name)
	c.taken.Insert(name)
	return wasFree
}

// EphemeralClaims makes the claims of a new pod's generic ephemeral volumes.
func (c *Census) EphemeralClaims(pod *corev1.Pod) {
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			template := v.Ephemeral.VolumeClaimTemplate
			meta := template.ObjectMeta
			meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, pod.GroupVersionKind())}
			c.claim(pod, pod.Name+"-"+v.Name, meta, template.Spec)
		}
	}
}

func (c *Census) claim(pod *corev1.Pod, name string, meta metav1.ObjectMeta, spec corev1.PersistentVolumeClaimSpec) {
	if !c.take(ref{claimKind, pod.Namespace, name}) {
		return
	}
	meta.Namespace, meta.Name = pod.Namespace, name
	claim := &corev1.PersistentVolumeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: claimKind},
		ObjectMeta: meta,
		Spec:       spec,
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending},
	}
	c.policies.Claim(claim)
	c.sink.Put(claim)
}
