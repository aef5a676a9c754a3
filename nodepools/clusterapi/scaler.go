package clusterapi

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// Scaler implements nodepools.Scaler for Cluster API's pools. It is safe for concurrent use.
type Scaler struct {
	client dynamic.Interface
	turns  scaling.Turns
}

var _ nodepools.Scaler = (*Scaler)(nil)

// NewScaler returns a Scaler. The client must be allowed to get and patch the
// pools, get and update their scale, list machinesets, and list, patch and
// delete machines.
func NewScaler(client dynamic.Interface) *Scaler { return &Scaler{client: client} }

// Owns reports whether the pool is one of Cluster API.
func Owns(id nodepools.ID) bool {
	_, err := parseID(id)
	return err == nil
}

func parseID(id nodepools.ID) (key, error) {
	if parts := strings.Split(strings.TrimPrefix(string(id), scaling.ClusterAPIPrefix), "/"); len(parts) == 3 {
		if k := (key{parts[0], parts[1], parts[2]}); nameLabels[k.kind] != "" && k.id() == id {
			return k, nil
		}
	}
	return key{}, fmt.Errorf("pool %q is not one of Cluster API", id)
}

// versions are those that we speak, the best first.
var versions = []string{"v1beta2", "v1beta1"}

// api is a pool's namespace, in a version that the server has it in.
type api struct {
	client dynamic.Interface
	key
	version string
}

func (a api) resource(kind string) dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: Group, Version: a.version, Resource: strings.ToLower(kind) + "s"}
	return a.client.Resource(resource).Namespace(a.namespace)
}

// locate looks for the version each time, so an upgrade of Cluster API needs no notice.
func (s *Scaler) locate(ctx context.Context, id nodepools.ID) (a api, err error) {
	k, err := parseID(id)
	if err != nil {
		return a, err
	}
	for _, version := range versions {
		a = api{s.client, k, version}
		if _, err = a.resource(k.kind).Get(ctx, k.name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			break
		}
	}
	return a, err
}

// Resize implements nodepools.Scaler.
func (s *Scaler) Resize(ctx context.Context, id nodepools.ID, from, to int) (version string, err error) {
	a, err := s.locate(ctx, id)
	if err == nil {
		err = scaling.Again(func() error {
			version, err = a.resize(ctx, int64(from), int64(to))
			return err
		})
	}
	if err != nil {
		return "", fmt.Errorf("resize %s from %d to %d: %w", id, from, to, err)
	}
	return version, nil
}

func (a api) resize(ctx context.Context, from, to int64) (version string, err error) {
	scale, err := a.resource(a.kind).Get(ctx, a.name, metav1.GetOptions{}, "scale")
	if err != nil {
		return "", err
	}
	if replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas"); replicas != from {
		return "", fmt.Errorf("%w: it has %d replicas", nodepools.ErrStale, replicas)
	}
	if err := unstructured.SetNestedField(scale.Object, to, "spec", "replicas"); err != nil {
		return "", err
	}
	if scale, err = a.resource(a.kind).Update(ctx, scale, metav1.UpdateOptions{}, "scale"); err != nil {
		return "", err
	}
	return scale.GetResourceVersion(), nil
}

// inTurn runs work once no other removal of this process works on the pool.
func (s *Scaler) inTurn(ctx context.Context, id nodepools.ID, work func(*removal) error) error {
	return s.turns.Take(ctx, id, func() error {
		a, err := s.locate(ctx, id)
		if err == nil {
			if err = work(&removal{api: a}); apierrors.IsNotFound(err) {
				// What is gone may be the version, not the pool.
				if _, again := s.locate(ctx, id); !apierrors.IsNotFound(again) {
					return err
				}
			}
		}
		if apierrors.IsNotFound(err) {
			return scaling.Again(func() error { return a.releaseOrphans(ctx) })
		}
		return err
	})
}

// Remove implements nodepools.Scaler. A machine that is gone, or that someone
// else is already deleting, does not lower the replicas.
func (s *Scaler) Remove(ctx context.Context, id nodepools.ID, machines ...string) error {
	if err := s.inTurn(ctx, id, func(r *removal) error { return r.remove(ctx, machines) }); err != nil {
		return fmt.Errorf("remove machines %v of %s: %w", machines, id, err)
	}
	return nil
}

// Keep implements nodepools.Scaler.
func (s *Scaler) Keep(ctx context.Context, id nodepools.ID, machine string) error {
	if err := s.inTurn(ctx, id, func(r *removal) error { return r.keep(ctx, machine) }); err != nil {
		return fmt.Errorf("keep machine %s of %s: %w", machine, id, err)
	}
	return nil
}
