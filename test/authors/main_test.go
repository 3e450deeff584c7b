// Package authors_test follows people's edits, through the API server's audit
// events and the controller, to the authors of commits on a real Git server.
package authors_test

import (
	"testing"

	"github.com/agentlab/agentlab/test/harness"
	"github.com/agentlab/agentlab/test/reverser/gitserver"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) {
	harness.Scripts(t, "testdata/scripts", harness.Commands{"gitserver": gitserver.Command(t)})
}
