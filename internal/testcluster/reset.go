package testcluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sweepOrder puts owners before what they would recreate, and containers after
// their contents. Resources not listed come in between.
var sweepOrder = map[string]int{
	"validatingwebhookconfigurations": -3, "mutatingwebhookconfigurations": -3,
	"deployments": -2, "statefulsets": -2, "daemonsets": -2, "jobs": -2, "machinedeployments": -2, "replicationcontrollers": -2,
	"replicasets": -1,
	"events":      1, "customresourcedefinitions": 2, "namespaces": 3,
}

// Reset deletes every object created since Start, finalizers or not, and
// starts the simulators afresh. It is much cheaper than a new cluster.
func (c *Cluster) Reset(ctx context.Context) error {
	c.stopSimulators()
	if c.processes[apiServer] == nil {
		if err := c.StartAPIServer(ctx); err != nil {
			return err
		}
	}
	if err := c.await(ctx, "the cluster to be empty", c.sweep); err != nil {
		return err
	}
	if err := c.installCRDs(ctx, Default); err != nil {
		return err
	}
	return c.startSimulators(ctx)
}

// sweep deletes what tests left, and succeeds only if there was nothing.
func (c *Cluster) sweep(ctx context.Context) error {
	var found error
	err := c.eachResource(ctx, func(resource string, api metadata.Getter, objects []metav1.PartialObjectMetadata) error {
		var deletions errgroup.Group
		deletions.SetLimit(8)
		for _, object := range objects {
			if c.isBuiltIn(resource, &object) {
				continue
			}
			found = fmt.Errorf("%s %s/%s remains", resource, object.Namespace, object.Name)
			deletions.Go(func() error {
				return client.IgnoreNotFound(c.forceDelete(ctx, resource, api.Namespace(object.Namespace), &object))
			})
		}
		return deletions.Wait()
	})
	return cmp.Or(err, found)
}

func (c *Cluster) isBuiltIn(resource string, object *metav1.PartialObjectMetadata) bool {
	if c.builtIn.Has(object.UID) || resource == "serviceaccounts" && object.Name == "default" {
		return true
	}
	// The API server keeps recreating objects of its own, such as its lease.
	return len(object.ManagedFields) == 1 && object.ManagedFields[0].Manager == apiServer
}

func (c *Cluster) forceDelete(ctx context.Context, resource string, api metadata.ResourceInterface, object *metav1.PartialObjectMetadata) error {
	if len(object.Finalizers) > 0 {
		if _, err := api.Patch(ctx, object.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	if resource == "namespaces" && object.DeletionTimestamp != nil {
		// It is empty by now, and the namespace controller takes seconds to agree.
		_, err := c.Kube.CoreV1().Namespaces().Finalize(ctx, &corev1.Namespace{ObjectMeta: object.ObjectMeta}, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
	}
	return api.Delete(ctx, object.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		PropagationPolicy:  new(metav1.DeletePropagationBackground),
	})
}

func (c *Cluster) noteBuiltIn(ctx context.Context) error {
	c.builtIn = sets.New[types.UID]()
	return c.await(ctx, "a list of every object", func(ctx context.Context) error {
		return c.eachResource(ctx, func(_ string, _ metadata.Getter, objects []metav1.PartialObjectMetadata) error {
			for _, object := range objects {
				c.builtIn.Insert(object.UID)
			}
			return nil
		})
	})
}

// eachResource visits the objects of every resource that can be deleted, in sweepOrder.
func (c *Cluster) eachResource(ctx context.Context, visit func(string, metadata.Getter, []metav1.PartialObjectMetadata) error) error {
	resources, err := c.deletableResources()
	if err != nil {
		return err
	}
	api, err := metadata.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		list, err := api.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("list %s: %w", resource.Resource, err)
		}
		if err := visit(resource.Resource, api.Resource(resource), list.Items); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) deletableResources() ([]schema.GroupVersionResource, error) {
	lists, err := c.Kube.Discovery().ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	found, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b schema.GroupVersionResource) int {
		return cmp.Compare(sweepOrder[a.Resource], sweepOrder[b.Resource])
	}), nil
}
