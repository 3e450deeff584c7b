package mirror

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/agentlab/agentlab/pkg/reverser/gitstore"
	"github.com/agentlab/agentlab/pkg/reverser/sops"
)

// folder is the mirror's folder at one commit.
type folder struct {
	repo   *gitstore.Repo
	commit gitstore.Hash
	// prefix is the folder's path with a slash, or "" for the root.
	prefix string
	// files also holds those in the folders above.
	files map[string]gitstore.File
	// beyond holds the rest of the repository, once a kustomization may reach there.
	beyond map[string]gitstore.File
	ledger *ledger
	keys   keys
	// foreign are the folders within that belong to another mirror or are a
	// Helm chart, each with a slash.
	foreign []string

	reading sync.Mutex
}

// cache saves work between commits. All of it is keyed by content.
type cache struct {
	ledgerHash gitstore.Hash
	ledger     *ledger
	outlines   map[gitstore.Hash]*outline
	agreements map[agreement]bool
}

func (m *Mirror) open(ctx context.Context) (*folder, error) {
	commit, err := m.repo.Tip(ctx)
	if err != nil {
		return nil, err
	}
	f := &folder{repo: m.repo, commit: commit}
	if m.options.Path != "." {
		f.prefix = m.options.Path + "/"
	}
	if f.files, err = m.repo.Files(commit, strings.TrimSuffix(f.prefix, "/")); err != nil {
		return nil, err
	}
	var sopsConfigs []string
	for name := range f.files {
		switch dir, base := path.Split(name); {
		case (base == ledgerName || base == "Chart.yaml") && len(dir) > len(f.prefix):
			f.foreign = append(f.foreign, dir)
		case base == sops.ConfigName:
			sopsConfigs = append(sopsConfigs, name)
		}
	}
	if f.keys, err = f.readKeys(m.options.Recipients, sopsConfigs); err != nil {
		return nil, err
	}

	file := f.files[f.prefix+ledgerName]
	if m.cache.ledger == nil || m.cache.ledgerHash != file.Hash {
		content, err := f.read(f.prefix + ledgerName)
		if err != nil {
			return nil, err
		}
		parsed, err := parseLedger(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.prefix+ledgerName, err)
		}
		m.cache.ledger, m.cache.ledgerHash = parsed, file.Hash
	}
	f.ledger = m.cache.ledger
	return f, nil
}

// read returns nil for a file that is not there. Any goroutine may call it.
func (f *folder) read(name string) ([]byte, error) {
	file, ok := f.files[name]
	if !ok {
		file, ok = f.beyond[name]
	}
	if !ok || !file.Regular() {
		return nil, nil
	}
	f.reading.Lock()
	defer f.reading.Unlock()
	return f.repo.Read(file)
}

// owns reports whether the file at name is for this mirror to look after.
func (f *folder) owns(name string) bool {
	for _, dir := range f.foreign {
		if strings.HasPrefix(name, dir) {
			return false
		}
	}
	return strings.HasPrefix(name, f.prefix)
}

// mirrorOf returns the path of the mirror that the folder's files belong to,
// which is its own or one above it.
func (f *folder) mirrorOf() (dir string, ok bool) {
	for dir = path.Clean(f.prefix); ; dir = path.Dir(dir) {
		if _, ok = f.files[path.Join(dir, ledgerName)]; ok || dir == "." {
			break
		}
	}
	for name := range f.files {
		if strings.HasPrefix(name, f.prefix) {
			return dir, ok
		}
	}
	return "", false
}

func (f *folder) String() string {
	if f.prefix == "" {
		return f.repo.Name
	}
	return strings.TrimSuffix(f.prefix, "/") + " in " + f.repo.Name
}
