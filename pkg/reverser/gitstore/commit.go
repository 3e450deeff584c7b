package gitstore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
)

// Edit sets a file's content, or removes the file if Content is nil.
type Edit struct {
	Path    string
	Content []byte
}

// Person is an author or a committer.
type Person struct {
	Name, Email string
	// When defaults to now.
	When time.Time
}

// Commit is a commit to be made.
type Commit struct {
	// Parent is what Tip last returned.
	Parent            Hash
	Edits             []Edit
	Message           string
	Author, Committer Person
}

// Commit adds c to the branch, or returns ErrMoved. Hold the Lock.
func (r *Repo) Commit(ctx context.Context, c Commit) (Hash, error) {
	u := update{branch: r.Branch, from: r.at, parent: c.Parent, pack: &pack{has: make(map[Hash]bool, len(c.Edits))}}
	root, err := r.objects.rootOf(c.Parent)
	if err != nil {
		return Hash{}, err
	}
	slices.SortFunc(c.Edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	if root, err = r.objects.edit(u.pack, root, c.Edits, 0); err != nil {
		return Hash{}, err
	}
	if root.IsZero() {
		root = u.pack.add(plumbing.TreeObject, nil)
	}
	u.to = u.pack.add(plumbing.CommitObject, c.encode(root))
	if err := r.objects.store(u.pack); err != nil {
		return Hash{}, fmt.Errorf("write to %s: %w", r.Name, err)
	}

	if err = r.backend.publish(ctx, u); err != nil {
		// Servers word a lost race in many ways, and a push may land although
		// its answer is lost. Where the branch is now tells which it was.
		r.Refresh()
		now, checkErr := r.backend.heads(ctx)
		at := now.branches[r.Branch]
		_, isRemote := r.backend.(*remote)
		switch {
		case checkErr == nil && at != u.from && at != u.to:
			return Hash{}, ErrMoved
		case at != u.to || !isRemote:
			return Hash{}, fmt.Errorf("commit to %s: %w", r.Name, err)
		}
	}
	r.at = u.to
	return u.to, nil
}

func (c Commit) encode(tree Hash) []byte {
	out := fmt.Appendf(nil, "tree %s\n", tree)
	if !c.Parent.IsZero() {
		out = fmt.Appendf(out, "parent %s\n", c.Parent)
	}
	message := strings.ToValidUTF8(strings.ReplaceAll(c.Message, "\x00", ""), "?")
	return fmt.Appendf(out, "author %s\ncommitter %s\n\n%s\n", c.Author.encode(), c.Committer.encode(), strings.TrimSpace(message))
}

// encode leaves out what would end the field or the line.
func (p Person) encode() string {
	field := func(text string) string {
		return strings.TrimSpace(strings.Map(func(r rune) rune {
			if r == '<' || r == '>' || unicode.IsControl(r) {
				return -1
			}
			return r
		}, text))
	}
	if p.When.IsZero() {
		p.When = time.Now()
	}
	return fmt.Sprintf("%s <%s> %d %s", field(p.Name), field(p.Email), p.When.Unix(), p.When.Format("-0700"))
}
