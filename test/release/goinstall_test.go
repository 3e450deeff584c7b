//go:build full

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

const module = "github.com/agentlab/agentlab"

func TestGoInstallFromAGitURL(t *testing.T) {
	t.Parallel()
	sh := newUser(t, "go/bin")
	repository := filepath.Join(sh.Dir, "agentlab.git")
	sh.Run("git init --bare", repository)
	for _, line := range []string{"add -A", "commit -m Release", "tag v0.3.0"} {
		sh.Run("git", append([]string{"--git-dir", repository, "--work-tree", harness.Root()}, strings.Fields(line)...)...)
	}
	sh.Run("git config --global", "url.file://"+repository+".insteadOf", "https://"+module)

	// The tag must not reach the developer's module cache, but the dependencies may come from it.
	cache := filepath.Join(sh.Dir, "modules")
	owner := filepath.Dir(module)
	linkAllBut(t, goEnv(t, "GOMODCACHE"), cache, owner, "cache/vcs", "cache/download/"+owner)

	install := exec.CommandContext(t.Context(), "go", "install", module+"/cmd/...@v0.3.0")
	install.Dir = sh.Dir
	install.Env = append(os.Environ(), "HOME="+sh.Dir, "GOPATH="+filepath.Join(sh.Dir, "go"), "GOBIN=", "GOMODCACHE="+cache,
		"GOCACHE="+goEnv(t, "GOCACHE"), "GOPROXY="+goEnv(t, "GOPROXY"), "GOPRIVATE="+module, "GOSUMDB=off",
		// The Makefile's settings, so that only our own packages are compiled.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -ldflags=-s -modcacherw")
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	doTheMainJob(t, sh, "v0.3.0")

	// With cgo, or on another system, what `go install` leaves is of no use in an image.
	harness.Must(t, os.Remove(filepath.Join(sh.Dir, "go/bin/agentlab-services")))
	dryRun := exec.CommandContext(t.Context(), filepath.Join(sh.Dir, "go/bin/kubectl-agentlab"), "install", "configstream", "--dry-run")
	dryRun.Dir, dryRun.Env = sh.Dir, append(install.Env, "XDG_CACHE_HOME="+filepath.Join(sh.Dir, "cache"))
	out, err := dryRun.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	harness.Contains(t, string(out), "Building agentlab-services", "image: localhost/agentlab-services:")
}

func goEnv(t *testing.T, name string) string {
	out, err := exec.CommandContext(t.Context(), "go", "env", name).Output()
	harness.Must(t, err)
	return strings.TrimSpace(string(out))
}

// linkAllBut makes to show what from has, without the paths in private.
func linkAllBut(t *testing.T, from, to string, private ...string) {
	harness.Must(t, os.Mkdir(to, 0o755))
	entries, err := os.ReadDir(from)
	harness.Must(t, err)
	for _, entry := range entries {
		name := entry.Name()
		var below []string
		for _, path := range private {
			if rest, ok := strings.CutPrefix(path, name+"/"); ok {
				below = append(below, rest)
			}
		}
		switch {
		case slices.Contains(private, name):
		case len(below) > 0:
			linkAllBut(t, filepath.Join(from, name), filepath.Join(to, name), below...)
		default:
			harness.Must(t, os.Symlink(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
}
