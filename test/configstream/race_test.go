//go:build full

package configstream_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

// The race detector needs cgo, which the rest of the build does without.
func TestTheLibrariesUnderTheRaceDetector(t *testing.T) {
	t.Parallel()
	command := exec.CommandContext(t.Context(), "go", "test", "-race", "-count=1", "./pkg/configstream", "./pkg/authconfig")
	command.Dir, command.Env = harness.Root(), append(os.Environ(), "CGO_ENABLED=1")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
