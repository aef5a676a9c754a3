// Package replicas does the workload controllers' part for a plan: it makes the
// pods that workloads lack, and finds those that a changed workload would lose.
package replicas

import (
	"cmp"
	"maps"

	openshiftappsv1 "github.com/openshift/api/apps/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// workload is what the controllers' kinds have in common.
type workload struct {
	kinds.Object
	template *corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	replicas int

	// origin says where the workload was read.
	origin string
	// settled workloads have all the pods that their controller could make.
	settled bool
	// previous is the running workload that this one replaces, if any.
	previous *workload

	members   []member
	succeeded int
}

// member is a pod that counts as one of a workload's replicas.
type member struct {
	name    string
	bound   bool
	created metav1.Time
}

// asWorkload returns nil for an object that is none.
func asWorkload(obj kinds.Object) *workload {
	w := &workload{Object: obj}
	var replicas *int32
	switch o := obj.(type) {
	case *appsv1.Deployment:
		w.template, w.selector, replicas = &o.Spec.Template, o.Spec.Selector, o.Spec.Replicas
	case *appsv1.ReplicaSet:
		w.template, w.selector, replicas = &o.Spec.Template, o.Spec.Selector, o.Spec.Replicas
	case *appsv1.StatefulSet:
		w.template, w.selector, replicas = &o.Spec.Template, o.Spec.Selector, o.Spec.Replicas
	case *corev1.ReplicationController:
		w.template, w.selector, replicas = o.Spec.Template, matching(o.Spec.Selector), o.Spec.Replicas
	case *openshiftappsv1.DeploymentConfig:
		w.template, w.selector, replicas = o.Spec.Template, matching(o.Spec.Selector), &o.Spec.Replicas
	case *batchv1.Job:
		w.template, replicas = jobTemplate(o), o.Spec.Parallelism
		w.selector = cmp.Or(o.Spec.Selector, matching(map[string]string{legacyJobNameLabel: o.Name}))
	default:
		return nil
	}
	w.template = cmp.Or(w.template, &corev1.PodTemplateSpec{})
	w.selector = cmp.Or(w.selector, matching(w.template.Labels))
	w.replicas = int(ptr.Deref(replicas, 1))
	return w
}

func matching(labels map[string]string) *metav1.LabelSelector {
	if len(labels) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchLabels: labels}
}

const legacyJobNameLabel = "job-name"

// jobTemplate adds the labels that the API server gives a Job's pods, which
// their affinity terms often select.
func jobTemplate(job *batchv1.Job) *corev1.PodTemplateSpec {
	template := job.Spec.Template
	if !ptr.Deref(job.Spec.ManualSelector, false) {
		template.Labels = map[string]string{legacyJobNameLabel: job.Name, batchv1.JobNameLabel: job.Name}
		maps.Copy(template.Labels, job.Spec.Template.Labels)
	}
	return &template
}

func (w *workload) kind() string { return w.GetObjectKind().GroupVersionKind().Kind }

func (w *workload) String() string {
	return w.origin + ": " + w.kind() + " " + w.GetNamespace() + "/" + w.GetName()
}

// wanted is the number of pods that the controller would keep running.
func (w *workload) wanted() int {
	if w.GetDeletionTimestamp() != nil {
		return 0
	}
	job, ok := w.Object.(*batchv1.Job)
	if !ok {
		return w.replicas
	}
	succeeded := max(w.succeeded, int(job.Status.Succeeded))
	switch {
	case ptr.Deref(job.Spec.Suspend, false) || finished(job):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(w.replicas, int(*job.Spec.Completions)-succeeded))
	case succeeded > 0: // a work queue has run dry
		return min(w.replicas, len(w.members))
	}
	return w.replicas
}

func finished(job *batchv1.Job) bool {
	for _, c := range job.Status.Conditions {
		switch c.Type {
		case batchv1.JobComplete, batchv1.JobFailed, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget:
			if c.Status == corev1.ConditionTrue {
				return true
			}
		}
	}
	return false
}

// PodSpec returns the spec of a pod, or of the pods that obj makes; else nil.
func PodSpec(obj kinds.Object) *corev1.PodSpec {
	switch o := obj.(type) {
	case *corev1.Pod:
		return &o.Spec
	case *appsv1.DaemonSet:
		return &o.Spec.Template.Spec
	}
	if w := asWorkload(obj); w != nil {
		return &w.template.Spec
	}
	return nil
}
