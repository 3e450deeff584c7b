// Package atomicfile replaces files so that a reader, or a crash, finds the old
// content or the new and never a part.
package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

// Write gives the file at path this content, and leaves it untouched if it has
// that already. A symbolic link is followed and an existing file keeps its mode.
// New files and folders are for their owner only.
func Write(path string, data []byte) error {
	path = Resolve(path)
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return maybe.WriteFile(path, data, 0o600)
}

// Resolve follows the symbolic links in path, whether or not its file exists yet.
func Resolve(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		return target
	}
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return path
	}
	dir := Resolve(filepath.Dir(path))
	link, err := os.Readlink(path)
	if err != nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	if !filepath.IsAbs(link) {
		link = filepath.Join(dir, link)
	}
	return Resolve(link)
}
