package testcluster

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Request is a request that reached a Proxy.
type Request struct {
	Method string
	URI    string // path and query
	Body   []byte
	// Faulted reports whether a Fault met the request.
	Faulted bool
}

// String returns the text that patterns match, such as "PUT /api/v1/nodes/a?timeout=5s".
func (r Request) String() string { return r.Method + " " + r.URI }

// Fault is something that goes wrong with certain requests.
type Fault struct {
	// Match is a regular expression for Request.String, such as `^(PUT|PATCH) .*/scale`.
	Match string
	// Times is how many requests it meets. Zero means all.
	Times int
	// Before, if set, runs while the request is held, to lose a race on purpose.
	Before func()
	// Status, if set, is the answer, and the API server never sees the request.
	Status int
	// DropReply lets the API server act, then cuts the connection.
	DropReply bool
}

type armedFault struct {
	Fault
	pattern *regexp.Regexp
	met     int
}

// Proxy stands between a client and the API server, records requests and injects faults.
type Proxy struct {
	server  *httptest.Server
	forward *httputil.ReverseProxy

	mu          sync.Mutex
	requests    []Request
	faults      []*armedFault
	unreachable bool
}

// StartProxy starts a proxy on loopback. Clients keep their own credentials.
func (c *Cluster) StartProxy() (*Proxy, error) {
	certificate, err := tls.X509KeyPair(c.servingCert, c.servingKey)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{forward: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: c.apiAddress})}
	p.forward.Transport, p.forward.FlushInterval, p.forward.ErrorLog = transport, -1, quiet
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.StartTLS()
	return p, nil
}

// Route returns a copy of config that goes through the proxy.
func (p *Proxy) Route(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = p.server.URL
	return config
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.SetReachable(false)
	p.server.Close()
}

// Inject arms a fault until the returned function is called. Of several that match, the earliest applies.
func (p *Proxy) Inject(f Fault) (remove func()) {
	armed := &armedFault{Fault: f, pattern: regexp.MustCompile(f.Match)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, armed)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(other *armedFault) bool { return other == armed })
	}
}

// SetReachable with false cuts every connection, watches included, and every later request.
func (p *Proxy) SetReachable(reachable bool) {
	p.mu.Lock()
	p.unreachable = !reachable
	p.mu.Unlock()
	if !reachable {
		p.server.CloseClientConnections()
	}
}

// Requests returns the requests so far whose String matches a regular expression.
func (p *Proxy) Requests(match string) []Request {
	pattern := regexp.MustCompile(match)
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r Request) bool { return !pattern.MatchString(r.String()) })
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault, reachable := p.admit(Request{Method: r.Method, URI: r.RequestURI, Body: body})
	if !reachable {
		panic(http.ErrAbortHandler)
	}
	if fault.Before != nil {
		fault.Before()
	}
	switch {
	case fault.Status != 0:
		refuse(w, r, fault.Status)
	case fault.DropReply:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

// admit records a request and returns the fault that meets it, or the zero Fault.
func (p *Proxy) admit(r Request) (fault Fault, reachable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unreachable {
		return Fault{}, false
	}
	for _, f := range p.faults {
		if (f.Times == 0 || f.met < f.Times) && f.pattern.MatchString(r.String()) {
			f.met++
			fault, r.Faulted = f.Fault, true
			break
		}
	}
	p.requests = append(p.requests, r)
	return fault, true
}

func refuse(w http.ResponseWriter, r *http.Request, code int) {
	status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "injected fault", 0, false).ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}
