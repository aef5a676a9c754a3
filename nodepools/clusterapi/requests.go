package clusterapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

const (
	// holdFinalizer is on a Machine from the start of its removal to the end.
	holdFinalizer = "archscaler.io/removing"
	deleteKey     = prefix + "delete-machine"
)

// read takes the pool first: a write that rests on its version then also rests
// on machines at least as new.
func (r *removal) read(ctx context.Context) error {
	object, err := r.resource(r.kind).Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	inv := NewInventory("")
	inv.Put(object)
	spec := inv.scalables[r.key].Spec
	selector := labels.Merge(spec.Selector.MatchLabels, labels.Set{prefix + "cluster-name": spec.ClusterName})
	owned := []string{"Machine"}
	if r.kind == deploymentKind {
		owned = append(owned, setKind) // last, so that no machine's set is missing
	}
	for _, kind := range owned {
		list, err := r.resource(kind).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		if err != nil {
			return err
		}
		for i := range list.Items {
			inv.Put(&list.Items[i])
		}
	}
	if r.pool = inv.families()[r.key]; r.pool == nil {
		return fmt.Errorf("a %s owns it", deploymentKind)
	}
	r.lowered, err = scaling.Lowered(r.pool)
	return err
}

// until reads the pool and its machines until done says so.
func (r *removal) until(ctx context.Context, what string, done func() bool) error {
	late := fmt.Errorf("its controllers did not %s within %s", what, scaling.Patience)
	return scaling.Await(ctx, r.read, func() (bool, error) { return done(), nil }, late)
}

// patch is a JSON merge patch, which fails if the object has changed since it was read.
type patch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
		Finalizers      []string           `json:"finalizers,omitzero"`
	} `json:"metadata"`
	Spec struct {
		Replicas *int `json:"replicas"`
	} `json:"spec,omitzero"`
}

func (r *removal) write(ctx context.Context, kind string, object *metav1.ObjectMeta, p patch, dryRun ...string) error {
	p.Metadata.ResourceVersion = object.ResourceVersion
	data, _ := json.Marshal(p) // strings and numbers cannot fail
	patched, err := r.resource(kind).Patch(ctx, object.Name, types.MergePatchType, data, metav1.PatchOptions{DryRun: dryRun})
	if err == nil {
		object.ResourceVersion = patched.GetResourceVersion()
	}
	return describe(err, "patch", kind, object.Name)
}

func describe(err error, verb, kind, name string) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return scaling.ErrChanged
	}
	return fmt.Errorf("%s %s %s: %w", verb, kind, name, err)
}

// record sets the replicas and the machines that they exclude in one write.
func (r *removal) record(ctx context.Context, replicas int, lowered []string) error {
	var p patch
	p.Metadata.Annotations, p.Spec.Replicas = map[string]*string{scaling.LoweredKey: scaling.Lowering(lowered)}, &replicas
	if err := r.write(ctx, r.kind, &r.pool.ObjectMeta, p); err != nil {
		return err
	}
	return r.read(ctx)
}

func (r *removal) rehearse(ctx context.Context, replicas int) error {
	var p patch
	p.Spec.Replicas = &replicas
	return r.write(ctx, r.kind, &r.pool.ObjectMeta, p, metav1.DryRunAll)
}

func (r *removal) hold(ctx context.Context, m *machine) error {
	var p patch
	if !m.held() {
		p.Metadata.Finalizers = slices.Concat(m.Finalizers, []string{holdFinalizer})
	}
	if !has(m, deleteKey) {
		p.Metadata.Annotations = map[string]*string{deleteKey: new(scaling.OurMark)}
	}
	return r.write(ctx, "Machine", &m.ObjectMeta, p)
}

func (r *removal) release(ctx context.Context, m *machine) error {
	if !m.held() {
		return nil
	}
	var p patch
	p.Metadata.Finalizers = slices.DeleteFunc(m.Finalizers, func(f string) bool { return f == holdFinalizer })
	if m.Annotations[deleteKey] == scaling.OurMark && !m.deleting() {
		p.Metadata.Annotations = map[string]*string{deleteKey: nil}
	}
	return r.write(ctx, "Machine", &m.ObjectMeta, p)
}

// releaseOrphans lets go of the machines of a pool that is gone, whose deletion
// would else wait for us for ever.
func (a api) releaseOrphans(ctx context.Context) error {
	for _, a.version = range versions {
		list, err := a.resource("Machine").List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		r := removal{api: a}
		for i := range list.Items {
			m, _ := decode[machine](&list.Items[i])
			if owner, owned := ownerOf(a.key, m, a.kind); owned && owner == a.key || m.Labels[nameLabels[a.kind]] == a.name {
				if err := r.release(ctx, m); err != nil {
					return err
				}
			}
		}
		break
	}
	return nil
}

// delete deletes the machines that are still as read, and so still held.
func (r *removal) delete(ctx context.Context, machines []*machine) error {
	for _, m := range machines {
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &m.UID, ResourceVersion: &m.ResourceVersion}}
		if err := r.resource("Machine").Delete(ctx, m.Name, options); err != nil {
			return describe(err, "delete", "Machine", m.Name)
		}
	}
	return nil
}
