//go:build kind

package kind_test

import (
	"testing"

	"github.com/agentlab/agentlab/test/harness"
	"github.com/agentlab/agentlab/test/reverser/gitserver"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) {
	harness.Scripts(t, "testdata", harness.Commands{"gitserver": gitserver.Command(t)})
}
