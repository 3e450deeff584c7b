// Package completion asks a real kubectl to complete the plugins' command lines.
package completion

import (
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata", nil) }
