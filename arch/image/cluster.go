package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/archscaler/archscaler/arch"
)

const (
	configNamespace = "openshift-config"
	// siteLifetime is no longer than firstRetry, so a retry sees a repaired setting.
	siteLifetime = firstRetry
	readTimeout  = 30 * time.Second
)

var (
	secrets         = corev1.SchemeGroupVersion.WithResource("secrets")
	serviceAccounts = corev1.SchemeGroupVersion.WithResource("serviceaccounts")
	configMaps      = corev1.SchemeGroupVersion.WithResource("configmaps")
	openshiftConfig = schema.GroupVersion{Group: "config.openshift.io", Version: "v1"}
)

var mirrorKinds = []struct {
	resource schema.GroupVersionResource
	field    string
	forTags  bool
}{
	{openshiftConfig.WithResource("imagedigestmirrorsets"), "imageDigestMirrors", false},
	{openshiftConfig.WithResource("imagetagmirrorsets"), "imageTagMirrors", true},
	{schema.GroupVersionResource{Group: "operator.openshift.io", Version: "v1alpha1", Resource: "imagecontentsourcepolicies"}, "repositoryDigestMirrors", false},
}

// site is how the cluster's nodes reach registries.
type site struct {
	global  keyring
	mirrors mirrors
	// Each transport trusts the authorities of one registry, of services, or of none.
	byHost          map[string]http.RoundTripper
	services, plain http.RoundTripper
	// unread says what we may not read, and so do without.
	unread error
}

func (s *site) transportFor(registry string) http.RoundTripper {
	if t := s.byHost[registry]; t != nil {
		return t
	}
	if strings.HasSuffix(strings.TrimSuffix((&url.URL{Host: registry}).Hostname(), ".cluster.local"), ".svc") {
		return s.services
	}
	return s.plain
}

// clusterReader reads objects when a lookup needs them. It watches nothing, so
// it holds no secret that it has no use for.
type clusterReader struct {
	client dynamic.Interface // nil without a cluster
	extra  keyring

	mu     sync.Mutex
	last   *site
	err    error
	readAt time.Time
}

// site keeps to the last one while the API server is away. With none it fails,
// since the mirror sets might forbid asking an image's source.
func (c *clusterReader) site(ctx context.Context) (*site, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= siteLifetime && ctx.Err() == nil {
		// Other lookups wait for this, so it must outlast the one that began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		var s *site
		s, c.err = c.readSite(ctx)
		c.last, c.readAt = cmp.Or(s, c.last), time.Now()
	}
	if c.last == nil {
		return nil, cmp.Or(c.err, ctx.Err())
	}
	return c.last, nil
}

func (c *clusterReader) readSite(ctx context.Context) (*site, error) {
	r := reading{client: c.client}
	s := &site{global: slices.Concat(c.extra, r.pullSecret(ctx, configNamespace, "pull-secret")), mirrors: r.mirrors(ctx)}

	var imageConfig struct {
		Spec struct {
			CAs corev1.LocalObjectReference `json:"additionalTrustedCA"`
		} `json:"spec"`
	}
	read(ctx, &r, openshiftConfig.WithResource("images"), "", "cluster", &imageConfig)
	everywhere := r.configMap(ctx, "user-ca-bundle")["ca-bundle.crt"]
	s.plain = newTransport(everywhere)
	s.services = newTransport(everywhere, r.configMap(ctx, "openshift-service-ca.crt")["service-ca.crt"])
	s.byHost = map[string]http.RoundTripper{}
	for key, bundle := range r.configMap(ctx, imageConfig.Spec.CAs.Name) {
		// A key cannot hold a colon.
		s.byHost[strings.Replace(key, "..", ":", 1)] = newTransport(everywhere, bundle)
	}
	if r.failed != nil {
		return nil, r.failed
	}
	s.unread = r.skipped
	return s, nil
}

// keyringOf returns the credentials of a pod and of its service account, as
// far as they can be read, and why the others cannot.
func (c *clusterReader) keyringOf(ctx context.Context, q arch.Query) (keys keyring, unread error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r := reading{client: c.client}
	var account corev1.ServiceAccount
	read(ctx, &r, serviceAccounts, q.Namespace, cmp.Or(q.ServiceAccount, "default"), &account)
	names := slices.Clone(q.PullSecrets)
	for _, secret := range account.ImagePullSecrets {
		if !slices.Contains(names, secret.Name) {
			names = append(names, secret.Name)
		}
	}
	for _, name := range names {
		keys = append(keys, r.pullSecret(ctx, q.Namespace, name)...)
	}
	return keys, cmp.Or(r.failed, r.skipped)
}

// reading is a series of reads in which an absent object counts as empty. It
// keeps the first error that may pass, and the first that will not.
type reading struct {
	client          dynamic.Interface
	failed, skipped error
}

func (r *reading) note(what string, err error) {
	switch {
	case err == nil || apierrors.IsNotFound(err):
	case apierrors.IsForbidden(err):
		r.skip(what, errors.New("forbidden"))
	default:
		r.failed = cmp.Or(r.failed, fmt.Errorf("read %s: %w", what, err))
	}
}

func (r *reading) skip(what string, err error) {
	if err != nil {
		r.skipped = cmp.Or(r.skipped, fmt.Errorf("read %s: %w", what, err))
	}
}

func read[T any](ctx context.Context, r *reading, resource schema.GroupVersionResource, namespace, name string, into *T) (found bool) {
	if r.client == nil || name == "" {
		return false
	}
	what := resource.Resource + " " + strings.TrimPrefix(namespace+"/"+name, "/")
	object, err := r.client.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if r.note(what, err); err == nil {
		r.skip(what, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into))
	}
	return err == nil
}

func (r *reading) pullSecret(ctx context.Context, namespace, name string) keyring {
	var secret corev1.Secret
	if !read(ctx, r, secrets, namespace, name, &secret) {
		return nil
	}
	keys, err := keyringOfSecret(&secret)
	r.skip("secrets "+namespace+"/"+name, err)
	return keys
}

func (r *reading) configMap(ctx context.Context, name string) map[string]string {
	var configMap corev1.ConfigMap
	read(ctx, r, configMaps, configNamespace, name, &configMap)
	return configMap.Data
}

func (r *reading) mirrors(ctx context.Context) (all mirrors) {
	if r.client == nil {
		return nil
	}
	for _, kind := range mirrorKinds {
		list, err := r.client.Resource(kind.resource).List(ctx, metav1.ListOptions{})
		if r.note(kind.resource.Resource, err); err != nil {
			continue
		}
		for _, item := range list.Items {
			entries, _, _ := unstructured.NestedSlice(item.Object, "spec", kind.field)
			for _, entry := range entries {
				var m mirror
				fields, _ := entry.(map[string]any)
				r.skip(kind.resource.Resource+" "+item.GetName(), runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &m))
				m.ForTags = kind.forTags
				all = append(all, m)
			}
		}
	}
	return all
}
