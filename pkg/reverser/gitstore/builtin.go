package gitstore

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	wire "github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
)

// builtIn reaches a server with the given credentials and nothing else, so
// that it needs no git and cannot fall back on somebody's own identity.
type builtIn struct {
	client   wire.Transport
	endpoint *wire.Endpoint
	auth     wire.AuthMethod
	objects  *objects
	// have is a commit whose whole tree is in the scratch repository.
	have Hash
}

func newBuiltIn(url string, credentials *Credentials, objects *objects) (transport, error) {
	endpoint, err := wire.NewEndpoint(url)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	t := &builtIn{endpoint: endpoint, objects: objects}
	switch endpoint.Protocol {
	case "ssh":
		t.client = gitssh.DefaultClient
		t.auth, err = credentials.forSSH(endpoint, objects.dir)
	case "https", "http":
		t.client = githttp.DefaultClient
		t.auth, err = credentials.forHTTP(endpoint)
	default:
		err = errors.New("credentials need an HTTPS or SSH URL")
	}
	return t, err
}

func (t *builtIn) prepare(context.Context) error {
	t.have = Hash{}
	return t.objects.open().Init()
}

func (t *builtIn) heads(ctx context.Context) (heads, error) {
	all := heads{branches: map[string]Hash{}}
	err := t.download(ctx, func(_ wire.UploadPackSession, refs *packp.AdvRefs) error {
		references, err := refs.AllReferences()
		for name, reference := range references {
			switch {
			case name.IsBranch() && reference.Type() == plumbing.HashReference:
				all.branches[name.String()[len("refs/heads/"):]] = reference.Hash()
			case name == plumbing.HEAD && reference.Target().IsBranch():
				all.head = reference.Target().String()[len("refs/heads/"):]
			}
		}
		return err
	})
	if errors.Is(err, wire.ErrEmptyRemoteRepository) {
		err = nil
	}
	return all, err
}

func (t *builtIn) fetch(ctx context.Context, branch string, depth int) (tip Hash, err error) {
	err = t.download(ctx, func(session wire.UploadPackSession, refs *packp.AdvRefs) error {
		if tip = refs.References["refs/heads/"+branch]; tip.IsZero() {
			return fmt.Errorf("branch %s was deleted meanwhile", branch)
		}
		request := packp.NewUploadPackRequest()
		request.Wants, request.Depth = []Hash{tip}, packp.DepthCommits(depth)
		if depth == 1 && !t.have.IsZero() && t.have != tip {
			request.Shallows, request.Haves = []Hash{t.have}, []Hash{t.have}
		}
		for _, wanted := range []capability.Capability{capability.Shallow, capability.OFSDelta} {
			if refs.Capabilities.Supports(wanted) {
				_ = request.Capabilities.Set(wanted)
			}
		}
		response, err := session.UploadPack(ctx, request)
		if err != nil {
			return err
		}
		defer response.Close()
		return packfile.UpdateObjectStorage(t.objects.open(), response)
	})
	if err == nil {
		t.have = tip
	}
	return tip, err
}

func (t *builtIn) download(ctx context.Context, use func(wire.UploadPackSession, *packp.AdvRefs) error) error {
	session, err := t.client.NewUploadPackSession(t.endpoint, t.auth)
	if err != nil {
		return err
	}
	defer session.Close()
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return err
	}
	return use(session, refs)
}

// push names the commit that the branch must still be at, so the server itself
// refuses anything but a step forward.
func (t *builtIn) push(ctx context.Context, u update) error {
	session, err := t.client.NewReceivePackSession(t.endpoint, t.auth)
	if err != nil {
		return err
	}
	defer session.Close()
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return err
	}
	branch := plumbing.NewBranchReferenceName(u.branch)
	if refs.References[branch.String()] != u.from {
		return ErrMoved
	}
	reader, writer := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, err := u.pack.writeTo(writer)
		writer.CloseWithError(err)
	}()
	request := packp.NewReferenceUpdateRequestFromCapabilities(refs.Capabilities)
	request.Commands = []*packp.Command{{Name: branch, Old: u.from, New: u.to}}
	request.Packfile = reader
	_, err = session.ReceivePack(ctx, request)
	_ = reader.Close()
	if <-written; err == nil {
		t.have = u.to
	}
	return err
}
