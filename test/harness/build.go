// Package harness runs the project's own binaries, and a real kubectl, in tests.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// builtVariable is set by whoever has built the binaries already, as make does.
const builtVariable = "AGENTLAB_TEST_BUILT"

// packageFolder is where go test started us, before any test could move.
var packageFolder, _ = os.Getwd()

// Root is the checkout's top folder.
func Root() string {
	for dir := packageFolder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("no go.mod at or above " + packageFolder)
}

// Main builds the binaries, puts them first on PATH and runs the tests.
func Main(m *testing.M) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, "building the binaries:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func prepare() error {
	bin := filepath.Join(Root(), "bin")
	if os.Getenv(builtVariable) == "" {
		if err := os.MkdirAll(bin, 0o755); err != nil {
			return err
		}
		// go test runs several packages at once.
		lock := flock.New(filepath.Join(bin, ".lock"))
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
		if out, err := exec.Command("make", "-C", Root(), "build", "kubectl").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	separator := string(os.PathListSeparator)
	path := bin + separator + filepath.Join(bin, "tools") + separator + os.Getenv("PATH")
	return errors.Join(os.Setenv(builtVariable, "1"), os.Setenv("PATH", path))
}
