package core

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/report"
)

// datedPlan is a plan that nobody changes any more.
type datedPlan struct {
	plan *plan.Plan
	made time.Time
}

// servePage serves the latest plan as a web page. The page names workloads and
// asks for no credentials, so an address with no host means loopback.
func (c *controller) servePage() (stop func(), err error) {
	if c.ReportAddress == "" {
		return func() {}, nil
	}
	host, port, err := net.SplitHostPort(c.ReportAddress)
	if err != nil {
		return nil, fmt.Errorf("--report-address: %q is not an address such as :8086", c.ReportAddress)
	}
	host = cmp.Or(host, "127.0.0.1")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		// Any web site can point a name of its own at loopback, and read the answer.
		if isLoopback(host) && !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "this page is served only as localhost", http.StatusForbidden)
			return
		}
		c.showPlan(w)
	})
	address := net.JoinHostPort(host, port)
	c.Log.Info("serving the plan", "address", address)
	return c.listen(address, mux)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func (c *controller) showPlan(w http.ResponseWriter) {
	latest := c.latest.Load()
	if latest == nil {
		http.Error(w, "no plan: this replica is starting, or is not the leader", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if err := report.HTML(w, latest.plan, latest.made); err != nil {
		c.Log.Debug("the page was cut short", "cause", err)
	}
}
