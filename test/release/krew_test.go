//go:build full

package release

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

const krewBin = ".krew/bin"

// One test, because the two releases take longer to build than to try.
func TestRelease(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	downloads := httptest.NewServer(http.FileServer(http.Dir(dist)))
	t.Cleanup(downloads.Close)
	address := "DOWNLOAD=" + downloads.URL + "/{version}"
	registry := startRegistry(t)
	first := makeRelease(t, dist, "v0.1.0", address, "PUSH_TO="+registry)

	t.Run("an unpacked archive works", func(t *testing.T) {
		sh := newUser(t, "bin")
		harness.Contains(t, sh.Run("sh -c", `cd "$0" && sha256sum -c checksums.txt`, first), filepath.Base(archive(first, "agentlab"))+": OK")
		harness.Must(t, os.Mkdir(filepath.Join(sh.Dir, "bin"), 0o755))
		for _, plugin := range []string{"agentlab", "reverser"} {
			harness.Contains(t, sh.Run("tar -C bin -xvzf", archive(first, plugin)), "LICENSE")
		}
		doTheMainJob(t, sh, "v0.1.0")
	})

	t.Run("krew installs a manifest and an archive", func(t *testing.T) {
		sh := newUser(t, krewBin)
		for _, plugin := range []string{"agentlab", "reverser"} {
			manifest := filepath.Join(first, "index", "plugins", plugin+".yaml")
			result := sh.Try("kubectl krew install --manifest", manifest, "--archive", archive(first, plugin))
			harness.Contains(t, result.Stderr, "Installed plugin: "+plugin, "kubectl "+plugin+" completion install")
		}
		doTheMainJob(t, sh, "v0.1.0")

		stranger := newUser(t, krewBin)
		wrong := stranger.Try("kubectl krew install --manifest", filepath.Join(first, "index", "plugins", "agentlab.yaml"), "--archive", archive(first, "reverser"))
		harness.Contains(t, wrong.Stderr, "checksum does not match")
	})

	t.Run("krew installs from an index, upgrades under a running lab and uninstalls", func(t *testing.T) {
		sh := newUser(t, krewBin)
		sh.Run("git init index")
		publish := func(release string) {
			harness.Must(t, os.RemoveAll(filepath.Join(sh.Dir, "index", "plugins")))
			harness.Must(t, os.CopyFS(filepath.Join(sh.Dir, "index"), os.DirFS(filepath.Join(release, "index"))))
			sh.Run("git -C index add -A")
			sh.Run("git -C index commit -m", filepath.Base(release))
		}
		publish(first)
		sh.Run("kubectl krew index add ours", filepath.Join(sh.Dir, "index"))
		sh.Run("kubectl krew install ours/agentlab ours/reverser")
		doTheMainJob(t, sh, "v0.1.0")
		sh.Run("kubectl agentlab completion install")

		publish(makeRelease(t, dist, "v0.2.0", address))
		sh.Run("kubectl krew upgrade")
		harness.Contains(t, sh.Run("kubectl agentlab version"), "v0.2.0")
		if _, err := os.Stat(filepath.Join(sh.Dir, ".krew", "store", "agentlab", "v0.1.0")); err == nil {
			t.Error("krew kept the old version, so this proves nothing about its removal")
		}
		harness.Contains(t, sh.Run("kubectl --context agentlab-dev -n demo get configmaps -o name"), "configmap/a")
		harness.Contains(t, sh.Run("kubectl --context agentlab-viewer auth whoami"), "oidc:viewer@lab.local")
		harness.Contains(t, sh.Run("kubectl __complete agentlab whoami --as-user vi"), "viewer")
		for _, line := range []string{"install configstream", "tenants-test", "down", "up", "down"} {
			sh.Run("kubectl agentlab " + line)
		}

		sh.Run("kubectl agentlab completion uninstall")
		sh.Run("kubectl krew uninstall agentlab reverser")
		left, err := os.ReadDir(filepath.Join(sh.Dir, krewBin))
		harness.Must(t, err)
		if len(left) > 0 {
			t.Errorf("left on PATH: %v", left)
		}
	})

	t.Run("each image is an OCI archive of the released program", func(t *testing.T) { checkImages(t, first, registry) })
}
