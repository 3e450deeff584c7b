// Package program finds the programs that are installed with the plugins.
package program

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// Find looks beside the plugin, through any symbolic link such as Krew's, and then on PATH.
func Find(name, plugin string) (string, error) {
	if target, err := filepath.EvalSymlinks(plugin); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(target), name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside %s nor on PATH; install them together, as 'go install ./cmd/...' does", name, plugin)
	}
	return path, nil
}
