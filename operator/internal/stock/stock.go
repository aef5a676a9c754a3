// Package stock translates the objects that configure OpenShift's own
// autoscaler and descheduler into archscaler's config. It does no I/O.
package stock

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/operator/internal/overlay"
)

// The kinds that Translate reads. The first three are in no library.
var (
	ClusterAutoscaler = schema.GroupVersionKind{Group: "autoscaling.openshift.io", Version: "v1", Kind: "ClusterAutoscaler"}
	MachineAutoscaler = schema.GroupVersionKind{Group: "autoscaling.openshift.io", Version: "v1beta1", Kind: "MachineAutoscaler"}
	KubeDescheduler   = schema.GroupVersionKind{Group: "operator.openshift.io", Version: "v1", Kind: "KubeDescheduler"}
	ConfigMap         = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	PriorityClass     = schema.GroupVersionKind{Group: "scheduling.k8s.io", Version: "v1", Kind: "PriorityClass"}
)

// The only names that OpenShift's operators act on.
const (
	ClusterAutoscalerName    = "default"
	KubeDeschedulerName      = "cluster"
	KubeDeschedulerNamespace = "openshift-kube-descheduler-operator"
)

// Note accounts for an object, or for a part of one that did not become a key.
type Note struct {
	Object *unstructured.Unstructured
	Text   string
	// Warning is set where the object probably does not do what its author meant.
	Warning bool
}

// Translation is the config that a set of objects stands for.
type Translation struct {
	Keys  overlay.Keys
	Notes []Note
}

// Translate maps objects, of which namespace holds those that concern pools. It
// fails only for a bad ClusterAutoscaler, without whose limits nothing is safe
// to run. Any other bad object is a warning, and is left out.
func Translate(objects []*unstructured.Unstructured, namespace string) (Translation, error) {
	t := translator{Translation: Translation{Keys: overlay.Keys{}}, objects: objects, namespace: namespace, claims: map[string]string{}}
	for _, object := range objects {
		t.object = object
		kind := object.GroupVersionKind()
		switch {
		case kind == PriorityClass:
		case object.GetDeletionTimestamp() != nil:
			t.inform("is ignored: it is being deleted")
		case kind == ClusterAutoscaler:
			if err := t.clusterAutoscaler(); err != nil {
				return Translation{}, fmt.Errorf("%s: %w", Describe(object), err)
			}
		case kind == KubeDescheduler:
			t.descheduler()
		case object.GetNamespace() != namespace:
			t.warn("is ignored: it is in the namespace %q, and the pools are in %q", object.GetNamespace(), namespace)
		case kind == MachineAutoscaler:
			t.machineAutoscaler()
		case kind == ConfigMap:
			t.priorities()
		}
	}
	return t.Translation, nil
}

// Describe names an object for people.
func Describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}

type translator struct {
	Translation
	objects   []*unstructured.Unstructured
	namespace string
	// object is the one in hand.
	object *unstructured.Unstructured
	// claims has the name of each MachineSet's MachineAutoscaler.
	claims map[string]string
}

func (t *translator) inform(format string, args ...any) {
	t.Notes = append(t.Notes, Note{Object: t.object, Text: fmt.Sprintf(format, args...)})
}

func (t *translator) warn(format string, args ...any) {
	t.Notes = append(t.Notes, Note{Object: t.object, Text: fmt.Sprintf(format, args...), Warning: true})
}

func (t *translator) find(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	for _, object := range t.objects {
		if object.GroupVersionKind() == kind && object.GetName() == name {
			return object
		}
	}
	return nil
}

// add takes keys if they make a valid config. The error starts with the bad key.
func (t *translator) add(keys overlay.Keys) (config.Config, error) {
	alone, err := overlay.Apply("", nil, keys)
	if err != nil {
		return config.Config{}, err
	}
	parsed, err := config.Parse([]byte(alone.Text))
	if err == nil {
		maps.Copy(t.Keys, keys)
	}
	return parsed, err
}
