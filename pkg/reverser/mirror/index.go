package mirror

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/agentlab/agentlab/pkg/reverser/document"
	"github.com/agentlab/agentlab/pkg/reverser/gitstore"
	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// outline is what we keep of a parsed file.
type outline struct {
	objects        []document.Object
	single, broken bool
}

// place is where a document is.
type place struct {
	document.Object
	// id is the object that the document stands for, once kustomize has had its say.
	id    manifest.ID
	path  string
	index int
	// single says that the file holds nothing else.
	single bool
}

// index finds the documents of the listed types. It reads the whole folder
// only when one is not at its place in the layout. Any goroutine may use it.
type index struct {
	folder    *folder
	kustomize *kustomizations
	types     map[schema.GroupKind]manifest.Type
	settled   []string
	all       func() (map[manifest.ID][]place, error)

	// earlier are the outlines of the last plan, and used those of this one.
	earlier, used map[gitstore.Hash]*outline
	// unreadable are the files that were searched, and are not all valid YAML.
	unreadable map[string]bool
	// shared are the parsed files of several objects, each of which may ask for its file.
	shared map[string]func() (*document.File, error)
	mutex  sync.Mutex
}

// newIndex takes as settled the files that are known by their hash to be some
// object's, and so need not be read.
func (p *planner) newIndex(types map[schema.GroupKind]manifest.Type, settled []string) *index {
	x := &index{folder: p.folder, kustomize: p.kustomize, types: types, earlier: p.cache.outlines, used: map[gitstore.Hash]*outline{}}
	x.shared, x.unreadable = map[string]func() (*document.File, error){}, map[string]bool{}
	x.settled = settled
	x.searchAgain()
	p.cache.outlines = x.used
	return x
}

// searchAgain drops what a search has found. No other goroutine may be at work.
func (x *index) searchAgain() { x.all = sync.OnceValues(x.search) }

// locate picks an object's document: the one at home, else the only one, else
// the one that a kustomization builds. Otherwise there is no telling, and the
// reason says so.
func (x *index) locate(id manifest.ID, home string) (at *place, reason string, err error) {
	places, err := x.placesIn(home)
	if places = slices.DeleteFunc(places, func(at place) bool { return at.id != id }); err == nil && len(places) == 0 {
		var all map[manifest.ID][]place
		all, err = x.all()
		places = all[id]
	}
	built := slices.DeleteFunc(slices.Clone(places), func(at place) bool { return len(x.kustomize.listing[at.path]) == 0 })
	switch {
	case len(places) == 0:
		return nil, "", err
	case len(places) == 1:
		return &places[0], "", nil
	case len(built) == 1:
		return &built[0], "", nil
	}
	var paths []string
	for _, at := range places {
		paths = append(paths, at.path)
	}
	slices.Sort(paths)
	return nil, "it has several documents (" + strings.Join(paths, ", ") + "); remove all but one, or narrow --path", nil
}

func (x *index) search() (map[manifest.ID][]place, error) {
	known := make(map[string]bool, len(x.settled))
	for _, name := range x.settled {
		known[name] = true
	}
	var names []string
	for name := range x.folder.files {
		if !known[name] {
			names = append(names, name)
		}
	}
	found := make([][]place, len(names))
	err := inParallel(len(names), func(i int) (err error) {
		found[i], err = x.placesIn(names[i])
		return err
	})
	all := map[manifest.ID][]place{}
	for _, at := range slices.Concat(found...) {
		all[at.id] = append(all[at.id], at)
	}
	return all, err
}

func (x *index) placesIn(name string) ([]place, error) {
	file, exists := x.folder.files[name]
	if !exists || !document.IsManifest(name) || document.IsKustomization(name) || !x.folder.owns(name) || x.kustomize.hides(name) {
		return nil, nil
	}
	o := x.earlier[file.Hash]
	if o == nil {
		parsed, err := x.parse(name)
		if err != nil {
			return nil, err
		}
		o = &outline{objects: parsed.Objects, single: parsed.Single(), broken: parsed.Broken}
	}
	x.mutex.Lock()
	if x.used[file.Hash] = o; o.broken {
		x.unreadable[name] = true
	}
	x.mutex.Unlock()

	var places []place
	for i, object := range o.objects {
		id := object.ID
		t, listed := x.types[id.GroupKind]
		if id.Namespace = ""; t.Namespaced {
			id.Namespace = cmp.Or(x.kustomize.namespaceOf(name, 0), object.ID.Namespace)
		}
		if listed {
			places = append(places, place{Object: object, id: id, path: name, index: i, single: o.single})
		}
	}
	return places, nil
}

// parse returns a file, and remembers it if it holds several objects.
func (x *index) parse(name string) (*document.File, error) {
	x.mutex.Lock()
	load := x.shared[name]
	if load == nil {
		load = sync.OnceValues(func() (*document.File, error) {
			content, err := x.folder.read(name)
			return document.Parse(content), err
		})
		x.shared[name] = load
	}
	x.mutex.Unlock()

	file, err := load()
	if len(file.Objects) < 2 {
		x.mutex.Lock()
		delete(x.shared, name)
		x.mutex.Unlock()
	}
	return file, err
}
