package gitstore

import (
	"context"
	"errors"
	"strings"
)

// commitsPerScratch bounds the disk that a long watch takes.
const commitsPerScratch = 2000

// remote keeps what it needs of a URL in a scratch repository, which starts
// with the newest commit alone and is gone after Close.
type remote struct {
	transport transport
	scratch   *scratch
	objects   *objects
	secrets   []string
	seen      *heads
	commits   int
}

// transport talks to a Git server, on behalf of a scratch repository.
type transport interface {
	prepare(ctx context.Context) error
	heads(ctx context.Context) (heads, error)
	fetch(ctx context.Context, branch string, depth int) (Hash, error)
	push(ctx context.Context, u update) error
}

func openRemote(ctx context.Context, options Options, objects *objects) (_ backend, err error) {
	r := &remote{objects: objects, secrets: secretsIn(options.Location)}
	if r.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	objects.dir = r.scratch.repository()
	if c := options.Credentials; c != nil {
		r.secrets = append(r.secrets, c.Password, c.BearerToken, c.Passphrase)
		r.transport, err = newBuiltIn(options.Location, c, objects)
	} else {
		r.transport, err = newOwnGit(options, objects.dir)
	}
	if err == nil {
		err = r.transport.prepare(ctx)
	}
	if err != nil {
		return nil, errors.Join(r.scrub(err), r.close())
	}
	return r, nil
}

func (r *remote) heads(ctx context.Context) (heads, error) {
	if r.seen == nil {
		all, err := r.transport.heads(ctx)
		if err != nil {
			return heads{}, r.scrub(err)
		}
		r.seen = &all
	}
	return *r.seen, nil
}

func (r *remote) obtain(ctx context.Context, branch string, tip Hash, depth int) (Hash, error) {
	if depth == 1 && r.commits >= commitsPerScratch {
		r.commits = 0
		if err := errors.Join(r.objects.close(), r.scratch.empty(), r.transport.prepare(ctx)); err != nil {
			return Hash{}, err
		}
	}
	if _, err := r.objects.commit(tip); err == nil && depth == 1 {
		return tip, nil
	}
	tip, err := r.transport.fetch(ctx, branch, depth)
	if err != nil {
		r.seen = nil
		return Hash{}, r.scrub(err)
	}
	r.seen.branches[branch] = tip
	return tip, nil
}

func (r *remote) publish(ctx context.Context, u update) error {
	if err := r.transport.push(ctx, u); err != nil {
		return r.scrub(err)
	}
	if r.commits++; r.seen != nil {
		r.seen.branches[u.branch] = u.to
	}
	return nil
}

func (r *remote) close() error { return r.scratch.remove() }

// scrub hides credentials in what git or a server said.
func (r *remote) scrub(err error) error {
	text := userPattern.ReplaceAllString(err.Error(), "://")
	for _, secret := range r.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return errors.New(strings.TrimSpace(text))
}
