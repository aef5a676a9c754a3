package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// mirrorNamespace is where OpenShift keeps its Cluster API objects.
const mirrorNamespace = "openshift-cluster-api"

// ClusterAPI says where a cluster's Cluster API pools are. Any field may be zero.
type ClusterAPI struct {
	// Management is the cluster that holds them, if it is another.
	Management *rest.Config
	// Namespace defaults to that of the other pools, or to openshift-cluster-api
	// where that is DefaultNamespace.
	Namespace string
	// ClusterName is for an inventory, which selects among the namespace's pools.
	ClusterName string
}

func (a ClusterAPI) namespace(home string) string {
	if home == DefaultNamespace {
		home = mirrorNamespace
	}
	return cmp.Or(a.Namespace, home)
}

// Option changes how Connect reads a cluster.
type Option func(*Cluster)

// WithClusterAPI says where to find Cluster API's objects.
func WithClusterAPI(a ClusterAPI) Option { return func(c *Cluster) { c.clusterAPI = a } }

// connectClusterAPI adds the kinds of Cluster API. Unless the Machine API is
// there and nothing has asked for them, they must be served and readable.
func (c *Cluster) connectClusterAPI(ctx context.Context, config *rest.Config, machineAPI bool) error {
	asked := c.clusterAPI != ClusterAPI{}
	if c.clusterAPI.Management != nil {
		config = readingConfig(c.clusterAPI.Management)
	}
	served, err := managedKinds(ctx, config)
	switch {
	case err != nil:
		return fmt.Errorf("ask the cluster at %s for Cluster API: %w", config.Host, err)
	case len(served) == 0 && asked:
		return fmt.Errorf("the cluster at %s does not serve machines in %s, as v1beta2 or v1beta1", config.Host, kinds.ClusterAPIGroup)
	case len(served) == 0 && !machineAPI:
		return fmt.Errorf("the cluster at %s does not serve machinesets: archscaler needs the CRDs of the Machine API or of Cluster API", config.Host)
	}
	others := len(c.resources)
	for _, kind := range served {
		if err := c.use(config, kind); err != nil {
			return err
		}
	}
	if machineAPI && !asked && slices.ContainsFunc(c.resources[others:], func(r resource) bool { return r.forbidden(ctx) }) {
		c.resources = c.resources[:others]
	}
	return nil
}

func (r resource) forbidden(ctx context.Context) bool {
	_, err := r.listPage(ctx, metav1.ListOptions{Limit: 1}, func(kinds.Object) error { return nil })
	return apierrors.IsForbidden(err)
}

// managedKinds returns each kind in the best version that is served, or none
// if Machines are not among them.
func managedKinds(ctx context.Context, config *rest.Config) (served []*kinds.Kind, _ error) {
	has := func(name string) bool {
		return slices.ContainsFunc(served, func(k *kinds.Kind) bool { return k.Name == name })
	}
	for _, group := range kinds.ManagedGroups {
		versions, err := versionsOf(ctx, config, group)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			resources, err := discover(ctx, config, schema.GroupVersion{Group: group, Version: version.Version})
			if err != nil {
				return nil, err
			}
			for _, r := range resources {
				kind := kinds.Find(schema.GroupKind{Group: group, Kind: r.Kind})
				if kind != nil && kind.Understands(version.Version) && !strings.Contains(r.Name, "/") && !has(r.Kind) {
					asServed := *kind
					asServed.Version, asServed.Resource = version.Version, r.Name
					served = append(served, &asServed)
				}
			}
		}
		if !has("Machine") {
			return nil, nil
		}
	}
	return served, nil
}

// versionsOf returns a group's versions, the best first.
func versionsOf(ctx context.Context, config *rest.Config, group string) ([]metav1.GroupVersionForDiscovery, error) {
	client, err := builtInClient(config, schema.GroupVersion{Version: "v1"})
	if err != nil {
		return nil, err
	}
	var found metav1.APIGroup
	if err := client.Get().AbsPath("/apis", group).Timeout(requestTimeout).Do(ctx).Into(&found); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return found.Versions, nil
}

// inheritManaged is inherit for the kinds of Cluster API.
func inheritManaged(obj, stored *unstructured.Unstructured) {
	obj.SetAnnotations(labels.Merge(stored.GetAnnotations(), obj.GetAnnotations()))
	for _, path := range [][]string{{"spec", "replicas"}, {"status"}, {"metadata", "ownerReferences"}} {
		own, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
		if value, found, _ := unstructured.NestedFieldNoCopy(stored.Object, path...); found && own == nil {
			_ = unstructured.SetNestedField(obj.Object, value, path...) // a spec that is no map is reported later
		}
	}
}
