//go:build bench && unix

// Package authors_test measures what attribution costs a commit, the ingress and the API server.
package authors_test

import (
	"slices"
	"testing"
	"time"

	"github.com/agentlab/agentlab/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100].Round(10 * time.Microsecond)
}
