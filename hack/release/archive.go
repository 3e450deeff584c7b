package main

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing/fstest"
	"time"

	"github.com/klauspost/compress/gzip"
)

// writeArchive packs the licence and the executables, which map names to files.
// Owners and times are fixed, so that the same binaries give the same bytes.
func writeArchive(path string, executables map[string]string) error {
	files := fstest.MapFS{}
	add := func(name, from string, mode fs.FileMode) error {
		data, err := os.ReadFile(from)
		files[name] = &fstest.MapFile{Data: data, Mode: mode, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		return err
	}
	err := add("LICENSE", "LICENSE", 0o644)
	for name, from := range executables {
		err = errors.Join(err, add(name, from, 0o755))
	}
	if err != nil {
		return err
	}
	return writeFile(path, func(out io.Writer) error {
		if strings.HasSuffix(path, ".zip") {
			archive := zip.NewWriter(out)
			return errors.Join(archive.AddFS(files), archive.Close())
		}
		compressed := gzip.NewWriter(out)
		archive := tar.NewWriter(compressed)
		return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
	})
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
