// Package serving is how the services listen, report their health and stop.
package serving

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// grace is how long requests in flight get to finish.
const grace = 10 * time.Second

// HTTP serves until ctx ends, and then lets the requests in flight finish.
func HTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:     handler,
		ReadTimeout: 30 * time.Second,
		// Longer than proxies keep a connection, so that they are the ones to close it.
		IdleTimeout: 2 * time.Hour,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		Protocols:   new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true) // for a handler that serves gRPC too
	return serve(ctx, func() error { return server.Serve(listener) },
		func() { _ = server.Shutdown(context.WithoutCancel(ctx)) }, func() { _ = server.Close() })
}

// GRPC is HTTP for a gRPC server.
func GRPC(ctx context.Context, listener net.Listener, server *grpc.Server) error {
	return serve(ctx, func() error { return server.Serve(listener) }, server.GracefulStop, server.Stop)
}

func serve(ctx context.Context, run func() error, finish, abort func()) error {
	ended := make(chan error, 1)
	go func() { ended <- run() }()
	select {
	case err := <-ended:
		abort()
		return err
	case <-ctx.Done():
	}
	impatience := time.AfterFunc(grace, abort)
	defer impatience.Stop()
	finish()
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Linger returns a context that ends delay after ctx does, or with stop. A pod
// is still sent requests for a moment after it is told to end.
func Linger(ctx context.Context, delay time.Duration) (lingering context.Context, stop context.CancelFunc) {
	lingering, stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer stop()
		select {
		case <-ctx.Done():
		case <-lingering.Done():
		}
		select {
		case <-time.After(delay):
		case <-lingering.Done():
		}
	}()
	return lingering, stop
}

// Health says whether a service can do its job. An error says why not.
type Health func() error

// Mount adds /healthz, /readyz and /metrics.
func (h Health) Mount(mux *http.ServeMux, metrics *prometheus.Registry) {
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.Handle("GET /readyz", h)
}

func (h Health) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if err := h(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

// Register adds gRPC's health check, which answers as /readyz does.
func (h Health) Register(server *grpc.Server) {
	grpc_health_v1.RegisterHealthServer(server, healthService{health: h})
}

type healthService struct {
	grpc_health_v1.UnimplementedHealthServer
	health Health
}

func (s healthService) Check(context.Context, *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	status := grpc_health_v1.HealthCheckResponse_SERVING
	if s.health() != nil {
		status = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	return &grpc_health_v1.HealthCheckResponse{Status: status}, nil
}
