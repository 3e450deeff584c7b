//go:build full

package release

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/agentlab/agentlab/test/harness"
)

// startRegistry returns the address of a registry on loopback.
func startRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// checkImages shows that the OCI archive, the pushed image and the plugin's archive hold one program.
func checkImages(t *testing.T, release, pushedTo string) {
	sh := newUser(t)
	version := filepath.Base(release)
	sh.Run("tar -xzf", archive(release, "agentlab"))
	for repository, program := range map[string]string{"agentlab-reverser": "kubectl-reverser", "agentlab-services": "agentlab-services"} {
		dir := t.TempDir()
		sh.Run("tar -C", dir, "-xf", filepath.Join(release, repository+"_"+version+".oci.tar"))
		written, err := layout.ImageIndexFromPath(dir)
		harness.Must(t, err)
		listed, err := written.IndexManifest()
		harness.Must(t, err)

		reference, err := name.ParseReference(pushedTo + "/" + repository + ":" + version)
		harness.Must(t, err)
		pushed, err := remote.Index(reference)
		harness.Must(t, err)
		digest, err := pushed.Digest()
		harness.Must(t, err)
		if digest != listed.Manifests[0].Digest {
			t.Errorf("%s: pushed %s, but wrote %s", repository, digest, listed.Manifests[0].Digest)
		}

		variants, err := pushed.IndexManifest()
		harness.Must(t, err)
		image, err := pushed.Image(variants.Manifests[0].Digest)
		harness.Must(t, err)
		harness.Must(t, validate.Image(image, validate.Fast))
		want, err := os.ReadFile(filepath.Join(sh.Dir, program))
		harness.Must(t, err)
		if !bytes.Equal(fileIn(t, image, program), want) {
			t.Errorf("%s does not hold the archive's %s", repository, program)
		}
	}
}

func fileIn(t *testing.T, image v1.Image, base string) []byte {
	files := mutate.Extract(image)
	defer files.Close()
	for reader := tar.NewReader(files); ; {
		header, err := reader.Next()
		harness.Must(t, err)
		if filepath.Base(header.Name) == base {
			content, err := io.ReadAll(reader)
			harness.Must(t, err)
			return content
		}
	}
}
