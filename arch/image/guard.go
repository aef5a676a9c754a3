package image

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
)

// maxReplySize is twice the size of manifest that registries must accept.
const maxReplySize = 8 << 20

const dockerHub = "docker.io"

// dockerHubHosts are those that serve the names under docker.io.
var dockerHubHosts = []string{name.DefaultRegistry, "registry-1.docker.io", "auth.docker.io"}

// metadataIPv6 is AWS's instance metadata service, which in IPv6 is not link-local.
var metadataIPv6 = netip.MustParseAddr("fd00:ec2::254")

// barredError is a request that was not sent.
type barredError string

func (e barredError) Error() string { return string(e) }

// guard checks every request, so also those to token services and after
// redirects. Anyone who can create a pod chooses the registry that is asked.
type guard struct {
	allowed []string
	next    http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.check(request.URL); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := g.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplySize)
	}
	return response, err
}

func (g guard) check(u *url.URL) error {
	address, _ := netip.ParseAddr(u.Hostname())
	// The dialer checks too, but behind a proxy it sees only the proxy.
	if err := checkAddress(address); err != nil {
		return err
	}
	if len(g.allowed) > 0 && !slices.ContainsFunc(g.allowed, func(pattern string) bool { return hostMatches(pattern, u) }) {
		return barredError(u.Host + " is not in arch.images.registries")
	}
	// The client would fall back to HTTP, credentials and all, for any private address.
	if u.Scheme != "https" && !address.IsLoopback() && u.Hostname() != "localhost" {
		return barredError(u.Host + " is asked only over HTTPS")
	}
	return nil
}

// hostMatches takes a pattern with no port for any port.
func hostMatches(pattern string, u *url.URL) bool {
	want, host := url.URL{Host: pattern}, strings.ToLower(u.Hostname())
	if want.Port() != "" && want.Port() != cmp.Or(u.Port(), "443") {
		return false
	}
	if suffix, wild := strings.CutPrefix(want.Hostname(), "*"); wild {
		return strings.HasSuffix(host, suffix)
	}
	return host == want.Hostname() || want.Hostname() == dockerHub && slices.Contains(dockerHubHosts, host)
}

func checkAddress(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	if address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || address == metadataIPv6 {
		return barredError(fmt.Sprintf("%s is a link-local or metadata address, which is never asked", address))
	}
	return nil
}

// checkDial sees the address that a name has resolved to, before connecting.
func checkDial(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return checkAddress(resolved.Addr())
}

// newTransport trusts the system's authorities and those in the PEM bundles.
func newTransport(bundles ...string) *http.Transport {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, bundle := range bundles {
		roots.AppendCertsFromPEM([]byte(bundle))
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: attemptTimeout + time.Second, Control: checkDial}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: attemptTimeout + time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        100,
		MaxIdleConnsPerHost: requestsPerHost,
		IdleConnTimeout:     30 * time.Second,
	}
}
