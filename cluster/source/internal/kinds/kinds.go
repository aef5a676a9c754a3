// Package kinds is the table of the Kubernetes kinds that archscaler reads,
// from files and from a cluster, and of the fields that planning needs of each.
package kinds

import (
	"cmp"
	"slices"
	"strings"

	openshiftappsv1 "github.com/openshift/api/apps/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes object, typed or not.
type Object interface {
	runtime.Object
	metav1.Object
}

// Scope says where the objects of a kind live.
type Scope int

const (
	// Cluster objects have no namespace.
	Cluster Scope = iota
	// Namespaced objects are read from every namespace.
	Namespaced
	// Home objects are read from the controller's namespace, which is also
	// their default in a file.
	Home
	// Managed objects are those of Cluster API. They have a namespace of their
	// own, perhaps in another cluster, and come in several versions.
	Managed
)

// Kind describes how to read one kind.
type Kind struct {
	schema.GroupVersion
	Name     string
	Resource string
	Scope    Scope
	form

	// Names, if set, are the only objects that a plan uses.
	Names []string
	// FieldSelector narrows what is asked of a cluster.
	FieldSelector string
	// Required kinds must be served by a cluster without Cluster API; the others
	// are read if they are.
	Required bool
	// Pool kinds describe a pool. A bad one is a warning, so the others still work.
	Pool bool
	// Quiet kinds change all the time, and a change calls for no new plan.
	Quiet bool
	// Internal kinds only shape other objects, and reach no sink.
	Internal bool
	// FilesOnly kinds are not asked of a cluster.
	FilesOnly bool
}

var (
	core    = corev1.SchemeGroupVersion
	apps    = appsv1.SchemeGroupVersion
	storage = storagev1.SchemeGroupVersion
	machine = machinev1beta1.GroupVersion
)

func groupVersion(group, version string) schema.GroupVersion {
	return schema.GroupVersion{Group: group, Version: version}
}

// All lists the kinds in the order in which they reach a sink and a snapshot.
var All = slices.Concat([]*Kind{
	{GroupVersion: machine, Name: "MachineSet", Resource: "machinesets", Scope: Home, form: typed(trimMachineSet), Required: true, Pool: true},
	{GroupVersion: machine, Name: "Machine", Resource: "machines", Scope: Home, form: typed(trimMachine), Required: true, Pool: true},
	{GroupVersion: groupVersion("autoscaling.openshift.io", "v1beta1"), Name: "MachineAutoscaler", Resource: "machineautoscalers", Scope: Home, Pool: true,
		form: untyped("spec")},
	{GroupVersion: groupVersion("config.openshift.io", "v1"), Name: "ClusterVersion", Resource: "clusterversions",
		form: untyped("status.conditions", "status.desired.version")},
	{GroupVersion: groupVersion("machineconfiguration.openshift.io", "v1"), Name: "MachineConfigPool", Resource: "machineconfigpools",
		form: untyped("spec.nodeSelector", "spec.paused", "status.conditions")},
}, clusterAPI, []*Kind{
	{GroupVersion: core, Name: "ConfigMap", Resource: "configmaps", Scope: Home, form: typed(trimConfigMap),
		Names: []string{"archscaler", "archscaler-prices", "archscaler-state", "cluster-autoscaler-priority-expander"}},
	{GroupVersion: coordinationv1.SchemeGroupVersion, Name: "Lease", Resource: "leases", Scope: Home, form: typed(whole[*coordinationv1.Lease]), Quiet: true,
		Names: []string{"cluster-autoscaler"}},

	{GroupVersion: core, Name: "Namespace", Resource: "namespaces", form: typed(trimNamespace)},
	{GroupVersion: core, Name: "Node", Resource: "nodes", form: typed(trimNode)},
	{GroupVersion: core, Name: "LimitRange", Resource: "limitranges", Scope: Namespaced, form: typed(whole[*corev1.LimitRange]), Internal: true},
	{GroupVersion: schedulingv1.SchemeGroupVersion, Name: "PriorityClass", Resource: "priorityclasses", form: typed(whole[*schedulingv1.PriorityClass]), Internal: true},
	{GroupVersion: nodev1.SchemeGroupVersion, Name: "RuntimeClass", Resource: "runtimeclasses", form: typed(whole[*nodev1.RuntimeClass]), Internal: true},

	{GroupVersion: storage, Name: "StorageClass", Resource: "storageclasses", form: typed(trimStorageClass)},
	{GroupVersion: storage, Name: "CSINode", Resource: "csinodes", form: typed(whole[*storagev1.CSINode])},
	{GroupVersion: core, Name: "PersistentVolume", Resource: "persistentvolumes", form: typed(trimPersistentVolume)},
	{GroupVersion: core, Name: "PersistentVolumeClaim", Resource: "persistentvolumeclaims", Scope: Namespaced, form: typed(whole[*corev1.PersistentVolumeClaim])},

	{GroupVersion: policyv1.SchemeGroupVersion, Name: "PodDisruptionBudget", Resource: "poddisruptionbudgets", Scope: Namespaced, form: typed(whole[*policyv1.PodDisruptionBudget])},
	{GroupVersion: apps, Name: "DaemonSet", Resource: "daemonsets", Scope: Namespaced, form: typed(trimDaemonSet)},
	{GroupVersion: apps, Name: "StatefulSet", Resource: "statefulsets", Scope: Namespaced, form: typed(trimStatefulSet)},
	{GroupVersion: apps, Name: "Deployment", Resource: "deployments", Scope: Namespaced, form: typed(trimDeployment)},
	{GroupVersion: apps, Name: "ReplicaSet", Resource: "replicasets", Scope: Namespaced, form: typed(trimReplicaSet)},
	{GroupVersion: openshiftappsv1.GroupVersion, Name: "DeploymentConfig", Resource: "deploymentconfigs", Scope: Namespaced, form: typed(trimDeploymentConfig), Internal: true, FilesOnly: true},
	{GroupVersion: core, Name: "ReplicationController", Resource: "replicationcontrollers", Scope: Namespaced, form: typed(trimReplicationController)},
	{GroupVersion: batchv1.SchemeGroupVersion, Name: "Job", Resource: "jobs", Scope: Namespaced, form: typed(trimJob)},
	Pod,
})

// Pod comes last in All, since every other kind may bear on a pod.
var Pod = &Kind{GroupVersion: core, Name: "Pod", Resource: "pods", Scope: Namespaced, form: typed(trimPod),
	FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}

// Untrimmed describes a kind that is read whole and unstructured, outside a plan.
func Untrimmed(gvk schema.GroupVersionKind, names []string) *Kind {
	return &Kind{GroupVersion: gvk.GroupVersion(), Name: gvk.Kind, Scope: Home, Names: names, form: typed(whole[*unstructured.Unstructured])}
}

// Find returns the entry for a kind in any version of its group, or nil.
func Find(gk schema.GroupKind) *Kind {
	if gk.Group == "extensions" { // where the workloads began
		gk.Group = apps.Group
	}
	for _, k := range All {
		if k.Name == gk.Kind && k.Group == gk.Group {
			return k
		}
	}
	return ofProvider(gk)
}

// Misspelt returns the entry that gk misses only by its case, by spaces or by
// lacking a group; else nil.
func Misspelt(gk schema.GroupKind) *Kind {
	for _, k := range All {
		if (gk.Group == k.Group || gk.Group == "") && strings.EqualFold(strings.TrimSpace(gk.Kind), k.Name) && Find(gk) == nil {
			return k
		}
	}
	return nil
}

// Label names a kind for people. It has the group only where the kind could be
// taken for one of ours.
func Label(gk schema.GroupKind) string {
	if Find(gk) == nil && slices.ContainsFunc(All, func(k *Kind) bool { return k.Name == gk.Kind }) {
		return gk.String()
	}
	return gk.Kind
}

// Uses reports whether a plan uses the object of this name.
func (k *Kind) Uses(name string) bool { return k.Names == nil || slices.Contains(k.Names, name) }

// New returns an empty object of the kind.
func (k *Kind) New() Object {
	obj := k.empty()
	k.Stamp(obj)
	return obj
}

// Stamp sets the object's apiVersion and kind, which the items of a list lack.
func (k *Kind) Stamp(obj Object) {
	gvk := k.WithKind(k.Name)
	if k.Scope == Managed {
		gvk.Version = cmp.Or(obj.GetObjectKind().GroupVersionKind().Version, gvk.Version)
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
}

// Trim clears all that planning does not need. Every object of a plan goes
// through it, whatever its source, so a snapshot cannot lack a field that a
// live plan sees.
func (k *Kind) Trim(obj Object) {
	obj.SetManagedFields(nil)
	obj.SetSelfLink("")
	obj.SetAnnotations(knownAnnotations(obj.GetAnnotations()))
	k.trim(obj)
}
