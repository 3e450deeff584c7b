package controller

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// serveHTTP takes deliveries until ctx ends. Their senders may be strangers, who get little time and room.
func (p *process) serveHTTP(ctx context.Context, what string, listener net.Listener, handler http.Handler) error {
	p.log.Info("listening for "+what, "address", listener.Addr().String())
	server := &http.Server{
		Handler: handler, ReadTimeout: 15 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
