package core

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// stuckAfter is far longer than any pass, with all its writes timing out.
const stuckAfter = 5 * time.Minute

// serve starts the metrics and health endpoints.
func (c *controller) serve() (stop func(), err error) {
	if c.MetricsAddress == "0" {
		return func() {}, nil
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(c.metrics.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", probe("the loop is stuck", func() bool {
		beat := c.heartbeat.Load()
		return beat == 0 || time.Since(time.Unix(beat, 0)) < stuckAfter
	}))
	mux.HandleFunc("GET /readyz", probe("still reading the cluster", func() bool { return c.heartbeat.Load() != 0 }))
	return c.listen(c.MetricsAddress, mux)
}

func (c *controller) listen(address string, handler http.Handler) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve on %s: %w", address, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			c.Log.Error("stopped serving", "address", address, "cause", err)
		}
	}()
	return func() { _ = server.Close() }, nil
}

func probe(fault string, healthy func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !healthy() {
			http.Error(w, fault, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
