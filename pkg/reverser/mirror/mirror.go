// Package mirror makes a folder of a Git branch describe a snapshot of a
// cluster. It keeps no state that matters outside the repository: each call
// compares a snapshot with the branch's tip, so it may be repeated, from any
// machine, after any failure.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/agentlab/agentlab/pkg/reverser/gitstore"
	"github.com/agentlab/agentlab/pkg/reverser/sops"
	"github.com/agentlab/agentlab/pkg/reverser/source"
)

const (
	// mostReplays is how often we follow a branch that others keep moving.
	mostReplays = 10
	// aHandful of documents may always be pruned.
	aHandful = 5
)

// ErrNeedsForce marks a sync that looks like one from the wrong cluster.
var ErrNeedsForce = errors.New("check --context, or pass --force if you mean it")

// Options hold for the life of a Mirror.
type Options struct {
	// Path is the folder within the repository.
	Path string
	// Recipients take the place of those in .sops.yaml.
	Recipients sops.Recipients
	// Prune removes the documents of deleted objects.
	Prune bool
	// Force allows another cluster, and pruning most of the documents.
	Force bool
	// DryRun changes nothing.
	DryRun bool
}

// Attribution is what a commit says about itself.
type Attribution struct {
	// Message defaults to a list of the changes.
	Message           string
	Author, Committer gitstore.Person
}

// Mirror is one folder of one branch. It is not safe for concurrent use.
type Mirror struct {
	repo    *gitstore.Repo
	options Options
	cache   *cache
	// checked is a commit at which the folder is known to be checkedFor's.
	checked    gitstore.Hash
	checkedFor source.Identity
}

// New checks the options, and reads nothing yet.
func New(repo *gitstore.Repo, options Options) (*Mirror, error) {
	dir := path.Clean(strings.ReplaceAll(options.Path, `\`, "/"))
	outside := path.IsAbs(dir) || slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		name = strings.ToLower(name)
		return name == ".." || strings.TrimRight(name, ". ") == ".git" || name == "git~1"
	})
	if outside || strings.ContainsFunc(dir, func(r rune) bool { return r == ':' || !unicode.IsPrint(r) }) {
		return nil, fmt.Errorf("%q is not a folder within the repository, such as clusters/prod", options.Path)
	}
	options.Path = dir
	return &Mirror{repo: repo, options: options, cache: &cache{}}, nil
}

// Encryption says what a snapshot for this mirror must treat as sensitive,
// and whether it may hold sensitive objects at all.
func (m *Mirror) Encryption(ctx context.Context) (sensitive []schema.GroupKind, possible bool, err error) {
	f, err := m.open(ctx)
	if err != nil {
		return nil, false, err
	}
	return f.ledger.sensitive, f.keys.any(), nil
}

// Holds reports whether anything of a namespace was ever mirrored here.
func (m *Mirror) Holds(ctx context.Context, namespace string) (bool, error) {
	f, err := m.open(ctx)
	if err != nil {
		return false, err
	}
	for id := range f.ledger.objects {
		if id.Namespace == namespace {
			return true, nil
		}
	}
	return false, nil
}

// Sync makes at most one commit. If others commit first, it starts over from
// their work.
func (m *Mirror) Sync(ctx context.Context, snapshot *source.Snapshot, by Attribution) (*Result, error) {
	if !m.options.DryRun {
		unlock, err := m.repo.Lock(ctx)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	for replay := range mostReplays {
		result, err := m.attempt(ctx, snapshot, by)
		if !errors.Is(err, gitstore.ErrMoved) {
			return result, err
		}
		// Writers that all came back at once would collide again.
		if pause := time.Duration(replay) * 100 * time.Millisecond; pause > 0 {
			time.Sleep(rand.N(pause))
			m.repo.Refresh()
		}
	}
	return nil, fmt.Errorf("others moved branch %s %d times in a row; try again", m.repo.Branch, mostReplays)
}

func (m *Mirror) attempt(ctx context.Context, snapshot *source.Snapshot, by Attribution) (*Result, error) {
	f, err := m.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.checkCluster(ctx, f, snapshot.Cluster); err != nil {
		return nil, err
	}
	p, err := m.plan(ctx, f, snapshot, m.options.Prune, m.repo.Uncommitted)
	if err != nil {
		return nil, err
	}
	if n, all := len(p.result.Deleted), len(f.ledger.objects); n > aHandful && 2*n > all && !m.options.Force {
		return nil, fmt.Errorf("this would prune %d of the %d mirrored documents; %w", n, all, ErrNeedsForce)
	}
	if p.result.DryRun = m.options.DryRun; p.result.DryRun || len(p.edits) == 0 {
		return p.result, nil
	}
	commit, err := m.repo.Commit(ctx, gitstore.Commit{
		Parent: f.commit, Edits: p.edits, Author: by.Author, Committer: by.Committer,
		Message: message(by.Message, p.result),
	})
	if err != nil {
		return nil, err
	}
	m.checked, m.checkedFor = commit, snapshot.Cluster
	p.result.Commit = commit.String()
	return p.result, nil
}
