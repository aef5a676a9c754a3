// Package awsstandin serves, on loopback, the three AWS calls that archscaler
// makes, with the awkward habits of the real ones.
package awsstandin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The actions that are served.
const (
	GetProducts   = "GetProducts"
	SpotHistory   = "DescribeSpotPriceHistory"
	InstanceTypes = "DescribeInstanceTypes"
	AssumeRole    = "AssumeRoleWithWebIdentity"
)

// Account is what the stand-in knows, and how it behaves.
type Account struct {
	Products []Product
	Spot     []SpotPrice
	Types    []InstanceType
	// PageSize, if set, shortens pages. Every other page is then empty.
	PageSize int
	// NoLastToken leaves the last page's token out. Otherwise it is empty.
	NoLastToken bool
	// Intercept may hold a call up, and refuses it by returning an error code.
	Intercept func(Call) (code string, status int)
}

// Call is one request.
type Call struct {
	Action string
	// Key and Region are those of the request's signature.
	Key, Region string
	Token       string
	// Done is closed when the client gives up.
	Done <-chan struct{}
}

// Server is a running stand-in.
type Server struct {
	mu      sync.Mutex
	account Account
	calls   []Call
}

// Start serves an account until the test ends, and makes the environment, which
// child processes inherit, lead the SDK there and nowhere else.
func Start(t testing.TB, account Account) *Server {
	s := &Server{account: account}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		// The client that assumes a role passes over AWS_ENDPOINT_URL.
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_STS": server.URL,
		// Any other client that does so still gets no further than loopback.
		"HTTPS_PROXY": server.URL, "HTTP_PROXY": server.URL, "NO_PROXY": "localhost",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL,
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
	} {
		t.Setenv(name, value)
	}
	return s
}

// Set replaces the account.
func (s *Server) Set(account Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account = account
}

// Calls lists the requests so far. An unknown one has its path as its action.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Call(nil), s.calls...)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	call := Call{Action: r.FormValue("Action"), Token: r.FormValue("NextToken"), Done: r.Context().Done()}
	if _, scope, signed := strings.Cut(r.Header.Get("Authorization"), "Credential="); signed {
		parts := strings.Split(scope, "/")
		call.Key, call.Region = parts[0], parts[2]
	}
	var query productQuery
	if r.Header.Get("X-Amz-Target") == "AWSPriceListService.GetProducts" && json.NewDecoder(r.Body).Decode(&query) == nil {
		call.Action, call.Token = GetProducts, query.NextToken
	}
	if call.Action == "" {
		call.Action = r.URL.Path
	}
	s.mu.Lock()
	account := s.account
	s.calls = append(s.calls, call)
	s.mu.Unlock()

	if account.Intercept != nil {
		if code, status := account.Intercept(call); code != "" {
			refuse(w, call.Action, code, status)
			return
		}
	}
	switch call.Action {
	case GetProducts:
		account.getProducts(w, query)
	case SpotHistory:
		account.spotHistory(w, r.Form)
	case InstanceTypes:
		account.instanceTypes(w, r.Form)
	case AssumeRole:
		fmt.Fprint(w, assumedRole)
	default:
		http.NotFound(w, r)
	}
}

const assumedRole = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`

func refuse(w http.ResponseWriter, action, code string, status int) {
	w.WriteHeader(status)
	if action == GetProducts {
		fmt.Fprintf(w, `{"__type": %q, "Message": "refused"}`, code)
		return
	}
	fmt.Fprintf(w, "<Response><Errors><Error><Code>%s</Code><Message>refused</Message></Error></Errors><RequestID>1</RequestID></Response>", code)
}

// page returns the items that a token stands for, and the next token.
func page[T any](a Account, items []T, token string, most int) ([]T, *string) {
	n, _ := strconv.Atoi(token)
	from, to := n*most, (n+1)*most
	if a.PageSize > 0 {
		from, to = (n+1)/2*a.PageSize, (n+2)/2*a.PageSize
	}
	switch {
	case to < len(items):
		return items[from:to], new(strconv.Itoa(n + 1))
	case a.NoLastToken:
		return items[from:], nil
	}
	return items[from:], new("")
}
