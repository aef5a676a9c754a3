package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// Path is where reviews are posted.
const Path = "/mutate-pods"

const (
	requestTimeout = 10 * time.Second
	tuningInterval = time.Minute
)

// Server is a webhook's port and certificate.
type Server struct {
	listener     net.Listener
	certificates *certwatcher.CertWatcher
}

// Listen opens the port. certDir holds tls.crt and tls.key, which are read
// again when they change.
func Listen(address, certDir string) (*Server, error) {
	certificates, err := certwatcher.New(filepath.Join(certDir, corev1.TLSCertKey), filepath.Join(certDir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("read the webhook's certificate: %w", err)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve the webhook: %w", err)
	}
	return &Server{listener, certificates}, nil
}

// Close frees the port of a server that is not serving.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve answers over TLS until ctx ends.
func (s *Server) Serve(ctx context.Context, h *Handler, client dynamic.Interface) error {
	h.checkTuning(ctx, client)
	mux := http.NewServeMux()
	mux.Handle("POST "+Path, h)
	server := &http.Server{
		Handler:     mux,
		TLSConfig:   &tls.Config{GetCertificate: s.certificates.GetCertificate},
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: 2 * time.Minute,
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.certificates.Start(ctx) })
	group.Go(func() error {
		if err := server.ServeTLS(s.listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve the webhook: %w", err)
		}
		return nil
	})
	_ = wait.PollUntilContextCancel(ctx, tuningInterval, false, func(ctx context.Context) (bool, error) {
		h.checkTuning(ctx, client)
		return false, nil
	})
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	_ = server.Shutdown(grace) // the API server admits a pod whose review is cut off
	return group.Wait()
}
