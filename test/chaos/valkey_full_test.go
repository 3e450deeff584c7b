//go:build full && unix

package chaos_test

import (
	"testing"

	"github.com/agentlab/agentlab/test/reverser/valkeyserver"
)

func TestNothingIsLostWithCursors(t *testing.T) {
	run(t, *seed+1, "--redis-addr="+valkeyserver.Start(t).Address)
}
