package authconfig

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// FileError is any failure to use a file or a folder that an AuthConfig names.
// A compile's error reaches the AuthConfig's author, who may have no right to
// know what is on this machine. So its text is the same for every cause, and it
// is always an ErrUnavailable, since a retry would show too.
type FileError struct {
	// Path is as the AuthConfig has it.
	Path string
	// Cause is for this machine's operator only.
	Cause error
}

func (e *FileError) Error() string { return "cannot use " + e.Path }

// Unwrap leaves Cause out.
func (*FileError) Unwrap() error { return ErrUnavailable }

// readFile reads a file that a configuration names. It must be a regular one,
// since opening a pipe or reading a device might never end.
func readFile(path string) (string, error) {
	const limit = 4 << 20
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return "", fmt.Errorf("%s is not a regular file of at most 4 MiB", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(string(content), "\ufeff"), nil
}
