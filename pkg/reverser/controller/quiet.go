package controller

import (
	"context"
	"log/slog"
)

// quiet passes on only the errors of the libraries, unless debugging is on. They
// otherwise write a line for each step of starting and stopping.
type quiet struct{ slog.Handler }

func (q quiet) Enabled(ctx context.Context, level slog.Level) bool {
	return q.Handler.Enabled(ctx, level) && (level >= slog.LevelWarn || q.Handler.Enabled(ctx, slog.LevelDebug))
}

// Handle drops what the manager says when it hands back the lease on its way out.
func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	if record.Message == "error received after stop sequence was engaged" && !q.Handler.Enabled(ctx, slog.LevelDebug) {
		return nil
	}
	return q.Handler.Handle(ctx, record)
}

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler { return quiet{q.Handler.WithAttrs(attrs)} }
func (q quiet) WithGroup(name string) slog.Handler       { return quiet{q.Handler.WithGroup(name)} }
