//go:build full

package release

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

func TestWorkflowsPassActionlint(t *testing.T) {
	sh := harness.NewShell(t)
	files, err := filepath.Glob(filepath.Join(harness.Root(), ".github", "workflows", "*.yaml"))
	harness.Must(t, err)
	if len(files) == 0 {
		t.Fatal("no workflows")
	}
	// Without shellcheck, actionlint passes scripts unread.
	_, err = exec.LookPath("shellcheck")
	harness.Must(t, err)
	sh.Run("actionlint", files...)
}
