package operator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/operator/internal/overlay"
	"github.com/archscaler/archscaler/operator/internal/stock"
)

// Input says where Translate finds the stock objects.
type Input struct {
	// Paths are files, folders and archives. "-" stands for Stdin.
	Paths []string
	Stdin io.Reader
	// Cluster may be nil. An object in the files replaces its namesake there.
	Cluster *rest.Config
	// Namespace holds the pools.
	Namespace string
}

// Translation is the config that the operator would make of some objects.
type Translation struct {
	// Config is YAML, with only the keys that the objects set.
	Config string
	// Notes and Warnings account for all that did not become a key. A warning is
	// about something that probably does not do what its author meant.
	Notes, Warnings []string
}

// Translate turns the ClusterAutoscaler and the KubeDescheduler into a config,
// and checks the MachineAutoscalers and the priority expander's ConfigMap.
func Translate(ctx context.Context, in Input) (Translation, error) {
	objects, warnings, err := in.read(ctx)
	if err != nil {
		return Translation{}, err
	}
	if !slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GroupVersionKind() != stock.PriorityClass }) {
		return Translation{}, errors.New("found no ClusterAutoscaler, MachineAutoscaler, KubeDescheduler or ConfigMap " + nodepools.PrioritiesConfigMap)
	}
	translated, err := stock.Translate(objects, in.Namespace)
	if err != nil {
		return Translation{}, err
	}
	written, err := overlay.Apply("", nil, translated.Keys)
	t := Translation{Config: written.Text, Warnings: warnings}
	if t.Config == "" {
		t.Config = "{}\n"
	}
	for _, note := range translated.Notes {
		list := &t.Notes
		if note.Warning {
			list = &t.Warnings
		}
		*list = append(*list, stock.Describe(note.Object)+": "+note.Text)
	}
	return t, err
}

func (in Input) read(ctx context.Context) (_ []*unstructured.Unstructured, warnings []string, _ error) {
	objects, warnings, err := source.Select(ctx, source.Input{Paths: in.Paths, Stdin: in.Stdin, Namespace: in.Namespace},
		source.Selector{Kind: stock.ClusterAutoscaler},
		source.Selector{Kind: stock.KubeDescheduler},
		source.Selector{Kind: stock.MachineAutoscaler},
		source.Selector{Kind: stock.ConfigMap, Names: []string{nodepools.PrioritiesConfigMap}},
		source.Selector{Kind: stock.PriorityClass},
	)
	if err != nil || in.Cluster == nil {
		return objects, warnings, err
	}
	api, err := client.New(in.Cluster, client.Options{})
	if err != nil {
		return nil, nil, err
	}
	r := stockReader{api: api, objects: objects}
	r.list(ctx, stock.ClusterAutoscaler, "")
	r.list(ctx, stock.MachineAutoscaler, in.Namespace)
	r.companions(ctx, in.Namespace)
	return r.objects, warnings, r.err
}

// stockReader adds a cluster's objects to those that it has, until its first
// error. An object or a kind that the cluster lacks is no error.
type stockReader struct {
	api     client.Reader
	objects []*unstructured.Unstructured
	err     error
}

// companions reads what bears on the config besides the ClusterAutoscaler.
func (r *stockReader) companions(ctx context.Context, namespace string) {
	r.get(ctx, stock.ConfigMap, namespace, nodepools.PrioritiesConfigMap)
	r.get(ctx, stock.KubeDescheduler, stock.KubeDeschedulerNamespace, stock.KubeDeschedulerName)
	if descheduler := r.find(stock.KubeDescheduler, stock.KubeDeschedulerName); descheduler != nil {
		if class := stock.ThresholdClass(descheduler); class != "" && len(rest.IsValidPathSegmentName(class)) == 0 {
			r.get(ctx, stock.PriorityClass, "", class)
		}
	}
}

func (r *stockReader) get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) {
	object := newObject(kind)
	if r.err == nil && r.found(kind, r.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)) {
		r.add(object)
	}
}

func (r *stockReader) list(ctx context.Context, kind schema.GroupVersionKind, namespace string) {
	list := newList(kind)
	if r.err == nil && r.found(kind, r.api.List(ctx, list, client.InNamespace(namespace))) {
		for i := range list.Items {
			r.add(&list.Items[i])
		}
	}
}

func (r *stockReader) found(kind schema.GroupVersionKind, err error) bool {
	if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		r.err = fmt.Errorf("read %s objects: %w", kind.Kind, err)
	}
	return err == nil
}

func (r *stockReader) add(object *unstructured.Unstructured) {
	if r.find(object.GroupVersionKind(), object.GetName()) == nil {
		r.objects = append(r.objects, object)
	}
}

func (r *stockReader) find(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	for _, object := range r.objects {
		if object.GroupVersionKind() == kind && object.GetName() == name {
			return object
		}
	}
	return nil
}

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func newList(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}
