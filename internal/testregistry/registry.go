// Package testregistry runs a real image registry on loopback for one test.
package testregistry

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Registry serves what is pushed to it.
type Registry struct {
	// Host includes the port.
	Host string
	// CA is the PEM certificate of a registry that uses TLS.
	CA string

	t testing.TB
	// pushHost reaches the same images with no fault, password or count.
	pushHost string
	images   http.Handler

	mu        sync.Mutex
	password  string
	tokens    bool
	intercept http.HandlerFunc
	held      chan struct{}
	requests  []string
}

// Start starts a registry that speaks plain HTTP.
func Start(t testing.TB) *Registry { return start(t, httptest.NewServer) }

// StartTLS starts a registry whose certificate no system trusts.
func StartTLS(t testing.TB) *Registry { return start(t, httptest.NewTLSServer) }

func start(t testing.TB, serve func(http.Handler) *httptest.Server) *Registry {
	r := &Registry{t: t, images: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	front, back := serve(http.HandlerFunc(r.serve)), httptest.NewServer(r.images)
	t.Cleanup(func() {
		r.Resume()
		front.Close()
		back.Close()
	})
	r.Host, r.pushHost = front.Listener.Addr().String(), back.Listener.Addr().String()
	if certificate := front.Certificate(); certificate != nil {
		r.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return r
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.Method+" "+request.URL.Path)
	password, tokens, intercept, held := r.password, r.tokens, r.intercept, r.held
	r.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-request.Context().Done():
			return
		}
	}
	_, given, _ := request.BasicAuth()
	challenge, needsToken := `Basic realm="test"`, tokens && request.URL.Path != "/token"
	if needsToken {
		challenge = fmt.Sprintf(`Bearer realm="http://%s/token",service="test"`, r.Host)
		given = strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer token-for-")
	}
	public := strings.HasPrefix(request.URL.Path, "/v2/public/")
	switch {
	case intercept != nil:
		intercept(w, request)
	case password != "" && given != password && !public:
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case tokens && !needsToken:
		_, _ = fmt.Fprintf(w, `{"token": %q}`, "token-for-"+password)
	default:
		r.images.ServeHTTP(w, request)
	}
}

// Protect requires a password for all repositories outside public/, and returns
// a Docker config.json that has it.
func (r *Registry) Protect(password string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.password = password
	return fmt.Appendf(nil, `{"auths": {%q: {"username": "user", "password": %q}}}`, r.Host, password)
}

// UseTokens makes a protected registry take only bearer tokens, which it gives
// out for the password over plain HTTP.
func (r *Registry) UseTokens() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokens = true
}

// Intercept lets handler answer in place of the registry. Nil ends that.
func (r *Registry) Intercept(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = handler
}

// Hang takes requests and answers none until Resume.
func (r *Registry) Hang() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = make(chan struct{})
}

// Resume ends Hang.
func (r *Registry) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held != nil {
		close(r.held)
		r.held = nil
	}
}

// Count counts the requests so far whose "METHOD /path" has all the parts.
func (r *Registry) Count(parts ...string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, request := range r.requests {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) }) {
			n++
		}
	}
	return n
}

// Push stores an index with platforms such as "linux/arm64/v8" under a name such
// as "team/app:1". It returns the image's whole name, and its digest.
func (r *Registry) Push(image string, platforms ...string) (whole, digest string) {
	r.t.Helper()
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		member, parsed := r.build(platform)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: member, Descriptor: v1.Descriptor{Platform: parsed}})
	}
	hash, err := index.Digest()
	r.must(err)
	return r.push(image, index), hash.String()
}

// PushSingle stores a manifest with no index, and returns the image's whole name.
func (r *Registry) PushSingle(image, platform string) string {
	r.t.Helper()
	single, _ := r.build(platform)
	return r.push(image, single)
}

func (r *Registry) build(platform string) (v1.Image, *v1.Platform) {
	parsed, err := v1.ParsePlatform(platform)
	r.must(err)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: parsed.OS, Architecture: parsed.Architecture, Variant: parsed.Variant})
	r.must(err)
	return image, parsed
}

func (r *Registry) push(image string, content remote.Taggable) string {
	ref, err := name.ParseReference(r.pushHost + "/" + image)
	r.must(err)
	r.must(remote.Push(ref, content))
	return r.Host + "/" + image
}

func (r *Registry) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
