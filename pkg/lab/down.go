package lab

import (
	"context"
	"errors"
	"os"

	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/lab/folder"
	"github.com/agentlab/agentlab/pkg/lab/kubeconfig"
)

// Down stops the lab and takes its contexts out of files, and out of every other
// file that it was merged into. With purge it also removes the lab's data. It
// returns a NotFoundError, having tidied files, if there is no such lab.
func Down(ctx context.Context, dir folder.Folder, files kubeconfig.Files, purge bool) error {
	if _, err := os.Stat(dir.Record()); os.IsNotExist(err) {
		if err := files.Remove(ctx, dir); err != nil {
			return err
		}
		return NotFoundError{dir}
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	if err := embedded.Stop(ctx, dir); err != nil {
		return err
	}

	failure := files.Remove(ctx, dir)
	// A lab whose record is damaged can still be stopped and purged.
	if lab, err := Open(dir); err == nil {
		for _, path := range lab.Kubeconfigs {
			if !files.Has(path) {
				failure = errors.Join(failure, kubeconfig.Files{path}.Remove(ctx, dir))
			}
		}
		if failure == nil && !purge {
			lab.Kubeconfigs = nil
			failure = lab.save()
		}
	}
	if failure != nil || !purge {
		return failure
	}
	return erase(dir)
}
