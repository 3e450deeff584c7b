package mirror

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/agentlab/agentlab/pkg/reverser/document"
	"github.com/agentlab/agentlab/pkg/reverser/gitstore"
	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// outline is what we keep of a parsed file.
type outline struct {
	objects []document.Object
	single  bool
}

// place is where a document is.
type place struct {
	document.Object
	path  string
	index int
	// single says that the file holds nothing else.
	single bool
}

// index finds the documents of the listed types. Settled files are known by
// their hash to be some object's, and are not read.
func (p *planner) index(settled map[string]bool, types map[schema.GroupKind]manifest.Type) (map[manifest.ID][]place, error) {
	var names []string
	for name, file := range p.folder.files {
		if !settled[name] && file.Regular() && document.IsManifest(name) && p.folder.owns(name) &&
			!document.IsKustomization(name) && !p.kustomize.hides(name) {
			names = append(names, name)
		}
	}
	outlines := make([]*outline, len(names))
	err := inParallel(len(names), func(i int) error {
		if outlines[i] = p.cache.outlines[p.folder.files[names[i]].Hash]; outlines[i] != nil {
			return nil
		}
		content, err := p.folder.read(names[i])
		file := document.Parse(content)
		outlines[i] = &outline{objects: file.Objects, single: file.Single()}
		return err
	})
	if err != nil {
		return nil, err
	}

	p.cache.outlines = make(map[gitstore.Hash]*outline, len(names))
	places := map[manifest.ID][]place{}
	for i, name := range names {
		p.cache.outlines[p.folder.files[name].Hash] = outlines[i]
		for index, object := range outlines[i].objects {
			id := object.ID
			t, listed := types[id.GroupKind]
			if !listed {
				continue
			}
			if id.Namespace = ""; t.Namespaced {
				id.Namespace = cmp.Or(p.kustomize.namespaceOf(name, 0), object.ID.Namespace)
			}
			places[id] = append(places[id], place{Object: object, path: name, index: index, single: outlines[i].single})
		}
	}
	return places, nil
}

// locate picks an object's document among several: the one at its place in the
// layout, else the one that a kustomization builds. Otherwise there is no
// telling, and the reason says so.
func (p *planner) locate(id manifest.ID, home string) (at *place, reason string) {
	places := p.places[id]
	for _, preferred := range []func(place) bool{
		func(place) bool { return true },
		func(at place) bool { return at.path == home },
		func(at place) bool { return len(p.kustomize.listing[at.path]) > 0 },
	} {
		first := slices.IndexFunc(places, preferred)
		if first >= 0 && !slices.ContainsFunc(places[first+1:], preferred) {
			return &places[first], ""
		}
	}
	if len(places) == 0 {
		return nil, ""
	}
	var paths []string
	for _, at := range places {
		paths = append(paths, at.path)
	}
	slices.Sort(paths)
	return nil, "it has several documents (" + strings.Join(paths, ", ") + "); remove all but one, or narrow --path"
}

// inParallel calls work with each number below n, until one call fails.
func inParallel(n int, work func(i int) error) error {
	errs := make([]error, min(n, runtime.GOMAXPROCS(0)))
	var next atomic.Int64
	var workers sync.WaitGroup
	for w := range errs {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if errs[w] = work(i); errs[w] != nil {
					next.Store(int64(n))
				}
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}
