package configstream

import (
	"context"
	"errors"
	"time"

	"github.com/agentlab/agentlab/pkg/configstream/wire"
)

// Retry marks an error from Follow's apply function as one that may pass, such
// as an identity provider being down. The snapshot is reported as rejected,
// and offered again after each pause until it is accepted or superseded.
func Retry(err error) error { return retryError{err} }

type retryError struct{ error }

func (e retryError) Unwrap() error { return e.error }

// applier hands snapshots to Follow's caller, and knows which one it runs.
type applier struct {
	apply   func(context.Context, Snapshot) error
	backoff Backoff
	// applied is nil until the caller accepts a snapshot.
	applied *wire.Revision
}

func (a *applier) run(ctx context.Context, inbox <-chan delivery) {
	var (
		latest   delivery
		failures int
		retry    <-chan time.Time
	)
	for {
		select {
		case latest = <-inbox:
			failures = 0
		case <-retry:
			failures++
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		retry = nil
		if err := a.offer(ctx, latest); errors.As(err, new(retryError)) {
			retry = time.After(a.backoff.after(failures))
		}
	}
}

// offer goes by content and never by version, which a restarted server or
// another replica counts differently.
func (a *applier) offer(ctx context.Context, latest delivery) error {
	revision := latest.snapshot.revision()
	if a.applied == nil || a.applied.GetDigest() != revision.GetDigest() {
		if err := a.apply(ctx, latest.snapshot); err != nil {
			latest.report(&wire.Report{Applied: a.applied, Rejected: revision, Reason: clip(err.Error(), maxReasonLength)})
			return err
		}
	}
	a.applied = revision
	latest.report(&wire.Report{Applied: a.applied})
	return nil
}
