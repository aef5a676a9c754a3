package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

const (
	pageSize       = 500
	requestTimeout = 2 * time.Minute
)

// Cluster reads a live cluster. It never writes to one.
type Cluster struct {
	namespace  string
	clusterAPI ClusterAPI
	resources  []resource
}

// resource is a kind that the cluster serves.
type resource struct {
	*kinds.Kind
	// namespace is empty for all of them.
	namespace string
	client    cache.ListerWatcherWithContext
}

// Connect finds out which of the kinds that planning uses the cluster serves.
// Only the Machine API or Cluster API is required. namespace holds the pools.
func Connect(ctx context.Context, config *rest.Config, namespace string, options ...Option) (*Cluster, error) {
	config = readingConfig(config)
	c := &Cluster{namespace: cmp.Or(namespace, DefaultNamespace)}
	for _, option := range options {
		option(c)
	}
	machineAPI := true
	served := map[schema.GroupVersion][]metav1.APIResource{}
	for _, kind := range kinds.All {
		if kind.FilesOnly || kind.Scope == kinds.Managed {
			continue
		}
		if _, asked := served[kind.GroupVersion]; !asked {
			resources, err := discover(ctx, config, kind.GroupVersion)
			if err != nil {
				return nil, fmt.Errorf("ask the cluster at %s for %s: %w", config.Host, kind.GroupVersion, err)
			}
			served[kind.GroupVersion] = resources
		}
		if slices.ContainsFunc(served[kind.GroupVersion], func(r metav1.APIResource) bool { return r.Name == kind.Resource }) {
			if err := c.use(config, kind); err != nil {
				return nil, err
			}
		} else if kind.Required {
			machineAPI = false
		}
	}
	if err := c.connectClusterAPI(ctx, config, machineAPI); err != nil {
		return nil, err
	}
	return c, nil
}

// OnlyPools returns a view that reads just the pools and the ConfigMaps, and so
// needs no rights outside their namespace.
func (c *Cluster) OnlyPools() *Cluster {
	view := *c
	view.resources = slices.DeleteFunc(slices.Clone(c.resources), func(r resource) bool { return !r.Pool && r.Name != "ConfigMap" })
	return &view
}

func readingConfig(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	// Each kind has one request open at a time, and a watch must stay open.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.WarningHandler = rest.NoWarnings{}
	return config
}

func discover(ctx context.Context, config *rest.Config, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	client, err := builtInClient(config, gv)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var list metav1.APIResourceList
	if err := client.Get().Do(ctx).Into(&list); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return list.APIResources, nil
}

func builtInClient(config *rest.Config, gv schema.GroupVersion) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = &gv, "/apis"
	if gv.Group == "" {
		config.APIPath = "/api"
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	return rest.RESTClientFor(config)
}

func (c *Cluster) use(config *rest.Config, kind *kinds.Kind) (err error) {
	r := resource{Kind: kind}
	switch kind.Scope {
	case kinds.Home:
		r.namespace = c.namespace
	case kinds.Managed:
		r.namespace = c.clusterAPI.namespace(c.namespace)
	}
	if r.client, err = r.newClient(config); err != nil {
		return fmt.Errorf("make a client for %s: %w", r, err)
	}
	c.resources = append(c.resources, r)
	return nil
}

func (r resource) newClient(config *rest.Config) (cache.ListerWatcherWithContext, error) {
	typed := func(client cache.Getter) *cache.ListWatch {
		return cache.NewFilteredListWatchFromClient(client, r.Resource, r.namespace, func(*metav1.ListOptions) {})
	}
	if _, untyped := r.New().(*unstructured.Unstructured); untyped {
		client, err := dynamic.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		objects := client.Resource(r.WithResource(r.Resource)).Namespace(r.namespace)
		list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		}
		return &cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: objects.Watch}, nil
	}
	if r.GroupVersion == machinev1beta1.GroupVersion {
		client, err := machineclient.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		return typed(client.RESTClient()), nil
	}
	client, err := builtInClient(config, r.GroupVersion)
	return typed(client), err
}

func (r resource) String() string {
	name := r.WithResource(r.Resource).GroupResource().String()
	if r.namespace != "" {
		name += " in namespace " + r.namespace
	}
	return name
}

// list visits every object, holding one page at a time, and returns the
// version from which to watch.
func (r resource) list(ctx context.Context, visit func(kinds.Object) error) (resourceVersion string, _ error) {
	options := metav1.ListOptions{Limit: pageSize, FieldSelector: r.FieldSelector}
	for {
		page, err := r.listPage(ctx, options, visit)
		if err != nil {
			return "", fmt.Errorf("list %s: %w", r, err)
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

func (r resource) listPage(ctx context.Context, options metav1.ListOptions, visit func(kinds.Object) error) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := r.client.ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	// With copies, an object that is kept does not keep its whole page.
	err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
		obj := item.(kinds.Object)
		r.Stamp(obj)
		return visit(obj)
	})
	if err != nil {
		return nil, err
	}
	return meta.ListAccessor(page)
}

func (r resource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.FieldSelector = r.FieldSelector
	return r.client.WatchWithContext(ctx, options)
}

// collect reads the cluster once.
func (c *Cluster) collect(ctx context.Context, objects *collection) error {
	objects.note(func(s *Summary) { s.WholeCluster = true })
	from := &provenance{cluster: true}
	var group errgroup.Group
	group.SetLimit(4)
	// Every kind is tried, so that one message has all the missing permissions.
	errs := make([]error, len(c.resources))
	for i, r := range c.resources {
		group.Go(func() error {
			_, errs[i] = r.list(ctx, func(obj kinds.Object) error {
				if !r.Uses(obj.GetName()) {
					return nil
				}
				r.Trim(obj)
				return objects.add(r.Kind, obj, "the cluster", from)
			})
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(ctx.Err(), errors.Join(errs...))
}
