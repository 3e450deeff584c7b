package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/agentlab/agentlab/pkg/reverser/gitstore"
	"github.com/agentlab/agentlab/pkg/reverser/manifest"
	"github.com/agentlab/agentlab/pkg/reverser/source"
)

// action is what becomes of an object's document.
type action uint8

const (
	undecided action = iota
	keep             // it is up to date
	add
	change
	remove
	retain // its object is gone, but we are not pruning
	forget // its object is gone, and so is the document
	skip   // the object does not belong in the mirror
	leave  // it cannot safely be written
)

// step is the action for one object.
type step struct {
	id     manifest.ID
	action action
	path   string
	reason string
	// content is the whole file at path. Without it, a change or a removal is an
	// edit of the document at.
	content []byte
	at      *place
	value   *manifest.Value
	trial   *trial
}

// plan is the commit that takes a folder to a snapshot.
type plan struct {
	result *Result
	edits  []gitstore.Edit
}

type planner struct {
	folder    *folder
	cache     *cache
	kustomize *kustomizations
	index     *index
}

// uncommittedFunc returns those of paths that must not be written.
type uncommittedFunc func(ctx context.Context, paths []string) ([]string, error)

func (m *Mirror) plan(ctx context.Context, f *folder, snapshot *source.Snapshot, prune bool, uncommitted uncommittedFunc) (*plan, error) {
	p := &planner{folder: f, cache: m.cache}
	var err error
	if p.kustomize, err = f.readKustomizations(); err != nil {
		return nil, err
	}
	steps, err := p.decideAll(snapshot)
	if err != nil {
		return nil, err
	}
	gone, err := p.findDeleted(ctx, snapshot, steps, prune)
	if err != nil {
		return nil, err
	}
	steps = append(steps, gone...)

	// Each round gives up the steps that touch a file that cannot be written,
	// or that kustomize shows to be wrong.
	for {
		edits, obstacles := p.compose(steps)
		if content := f.ledger.after(steps, snapshot.SensitiveKinds); content != nil {
			edits = append(edits, gitstore.Edit{Path: f.prefix + ledgerName, Content: content})
		}
		paths := make([]string, len(edits))
		for i := range edits {
			paths[i] = edits[i].Path
		}
		dirty, err := uncommitted(ctx, paths)
		if err != nil {
			return nil, err
		}
		for _, name := range dirty {
			obstacles[name] = name + " has uncommitted changes; commit or discard them"
		}
		if len(obstacles) == 0 {
			if p.rejectFailedTrials(steps, edits) {
				continue
			}
			result := m.summarize(snapshot, steps)
			result.Unreadable = slices.Sorted(maps.Keys(p.index.unreadable))
			return &plan{result: result, edits: edits}, nil
		}
		if !p.giveUp(steps, obstacles) {
			return nil, fmt.Errorf("%s in %s has uncommitted changes; commit or discard them", f.prefix+ledgerName, m.repo.Name)
		}
	}
}

// decideAll returns a step for each live object.
func (p *planner) decideAll(snapshot *source.Snapshot) ([]step, error) {
	type live struct {
		*manifest.Object
		named bool
		hash  gitstore.Hash
	}
	count := 0
	for _, c := range snapshot.Collections {
		count += len(c.Objects)
	}
	objects, types := make([]live, 0, count), map[schema.GroupKind]manifest.Type{}
	for _, c := range snapshot.Collections {
		types[c.Type.GroupKind()] = c.Type
		for _, object := range c.Objects {
			objects = append(objects, live{Object: object, named: c.Named})
		}
	}

	steps := make([]step, count)
	_ = inParallel(count, func(i int) error {
		o, s := &objects[i], &steps[i]
		s.id, s.path = o.ID, p.folder.prefix+o.Path
		if o.YAML != nil && len(p.folder.files) > 0 {
			if o.hash = gitstore.BlobHash(o.YAML); o.hash == p.folder.files[s.path].Hash {
				s.action = keep
			}
		}
		return nil
	})
	var settled []string
	for i := range steps {
		if steps[i].action == keep {
			settled = append(settled, steps[i].path)
		}
	}
	p.index = p.newIndex(types, settled)

	agreed := make([]*agreement, count)
	err := inParallel(count, func(i int) (err error) {
		if o := objects[i]; steps[i].action == undecided {
			agreed[i], err = p.decide(&steps[i], o.Object, o.hash, o.named)
		}
		return err
	})
	p.cache.agreements = map[agreement]bool{}
	for _, a := range agreed {
		if a != nil {
			p.cache.agreements[*a] = true
		}
	}
	return steps, err
}
