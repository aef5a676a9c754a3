package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"k8s.io/utils/lru"

	"github.com/archscaler/archscaler/arch"
)

const (
	requestsPerHost = 8
	maxHosts        = 1000
	// attemptTimeout covers all the requests for one image with one credential.
	attemptTimeout = 10 * time.Second
	// restTime is how long a host that timed out is not asked. Without it, each
	// of its images would wait out a timeout of its own.
	restTime = 20 * time.Second
)

var errNoCredentials = errors.New("no pull secret is for this registry")

// registries asks registries, each no more than a few things at a time.
type registries struct {
	cluster *clusterReader
	timeout time.Duration

	mu    sync.Mutex
	hosts *lru.Cache
}

type host struct {
	slots chan struct{}

	mu        sync.Mutex
	restUntil time.Time
}

func newRegistries(cluster *clusterReader) *registries {
	return &registries{cluster: cluster, timeout: attemptTimeout, hosts: lru.New(maxHosts)}
}

// inspectOpenly tries the global credentials, and then none.
func (r *registries) inspectOpenly(ctx context.Context, image string, allowed []string, last finding) (finding, error) {
	s, err := r.cluster.site(ctx)
	if err != nil {
		return finding{}, err
	}
	return r.inspect(ctx, s, image, allowed, last, func(repository name.Repository) []authn.Authenticator {
		return append(s.global.match(repository), authn.Anonymous)
	})
}

// inspectFor tries only the credentials of a pod and its service account.
func (r *registries) inspectFor(ctx context.Context, q arch.Query, image string, allowed []string, last finding) (finding, error) {
	s, err := r.cluster.site(ctx)
	if err != nil {
		return finding{}, err
	}
	keys, unread := r.cluster.keyringOf(ctx, q)
	found, err := r.inspect(ctx, s, image, allowed, last, keys.match)
	if err != nil && unread != nil {
		return finding{}, unread
	}
	return found, err
}

// inspect goes through an image's mirrors and then its source, as a node would.
func (r *registries) inspect(ctx context.Context, s *site, image string, allowed []string, last finding,
	credentials func(name.Repository) []authn.Authenticator) (finding, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return finding{}, errors.New("the name is not valid")
	}
	places := s.mirrors.places(ref)
	if len(places) == 0 {
		return finding{}, errors.New("a mirror set forbids its source, and has no mirror for it")
	}
	var failures []error
	for _, place := range places {
		through := guard{allowed: allowed, next: s.transportFor(place.Context().RegistryStr())}
		var failure error
		for _, auth := range credentials(place.Context()) {
			found, err := r.attempt(ctx, place, last, remote.WithAuth(auth), remote.WithTransport(through))
			if err == nil || errors.Is(err, errNoPlatform) {
				return found, err
			}
			if failure = err; !denied(err) && !throttled(err) {
				break
			}
		}
		failures = append(failures, failure)
	}
	if err := errors.Join(failures...); err != nil {
		return finding{}, errors.Join(err, s.unread)
	}
	return finding{}, errNoCredentials
}

func (r *registries) attempt(ctx context.Context, ref name.Reference, last finding, options ...remote.Option) (finding, error) {
	address := ref.Context().RegistryStr()
	h := r.host(address)
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return finding{}, ctx.Err()
	}
	silent := fmt.Errorf("%s did not answer within %s", address, r.timeout)
	if h.resting() {
		return finding{}, silent
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	// The cache tries again later, which keeps no pod waiting.
	once := []remote.Option{remote.WithRetryStatusCodes(), remote.WithRetryBackoff(remote.Backoff{Steps: 1})}
	found, err := readPlatforms(ref, last, append(append(options, once...), remote.WithContext(ctx), remote.WithUserAgent("archscaler")))
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		h.rest()
		return finding{}, silent
	}
	return found, plainly(address, err)
}

func (r *registries) host(address string) *host {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.hosts.Get(address); ok {
		return known.(*host)
	}
	h := &host{slots: make(chan struct{}, requestsPerHost)}
	r.hosts.Add(address, h)
	return h
}

func (h *host) resting() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.restUntil)
}

func (h *host) rest() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.restUntil = time.Now().Add(restTime)
}

// statusError is a registry's answer without its body. A pod may name any
// server as its registry, and what that server says is not for our reports.
type statusError struct {
	host   string
	status int
}

func (e statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.host, e.status, http.StatusText(e.status))
}

// plainly reduces an error to its cause, in words that are the same each time.
func plainly(address string, err error) error {
	if reply, ok := errors.AsType[*transport.Error](err); ok {
		return statusError{address, reply.StatusCode}
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s: %w", address, untrusted)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s: %w", address, network.Err)
	}
	if barred, ok := errors.AsType[barredError](err); ok {
		return barred
	}
	return err
}

// denied reports whether some registry kept the image from these credentials.
// Many answer 404 for a private repository.
func denied(err error) bool {
	return answered(err, http.StatusUnauthorized) || answered(err, http.StatusForbidden) || answered(err, http.StatusNotFound)
}

func throttled(err error) bool { return answered(err, http.StatusTooManyRequests) }

func answered(err error, status int) bool { return errors.Is(err, statusError{status: status}) }

// Is compares only the status.
func (e statusError) Is(target error) bool {
	other, ok := target.(statusError)
	return ok && other.status == e.status
}
