package mirror

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentlab/agentlab/pkg/reverser/document"
	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// deepestOverlay ends the climb through kustomizations that include each other.
const deepestOverlay = 16

// kustomizations is what the folder's kustomization files say about its other files.
type kustomizations struct {
	byFolder map[string]*kustomization
	// listing gives, for a file or a folder, those that have it as a resource.
	listing map[string][]*kustomization
	// inputs look like manifests, but are not.
	inputs map[string]bool
}

type kustomization struct {
	*document.Kustomization
	path string
	// editable is false above the mirror's folder.
	editable bool
}

func (f *folder) readKustomizations() (*kustomizations, error) {
	all := &kustomizations{byFolder: map[string]*kustomization{}, listing: map[string][]*kustomization{}, inputs: map[string]bool{}}
	for name := range f.files {
		if !document.IsKustomization(name) || strings.HasPrefix(name, f.prefix) && !f.owns(name) {
			continue
		}
		content, err := f.read(name)
		if err != nil {
			return nil, err
		}
		parsed, err := document.Parse(content).Kustomization()
		if err != nil {
			return nil, fmt.Errorf("cannot tell patches from manifests without %s, and %w; fix it", name, err)
		}
		k, dir := &kustomization{Kustomization: parsed, path: name, editable: f.owns(name)}, path.Dir(name)
		all.byFolder[dir] = k
		for _, resource := range k.Resources {
			resource = path.Join(dir, resource)
			all.listing[resource] = append(all.listing[resource], k)
		}
		for _, input := range k.Inputs {
			all.inputs[path.Join(dir, input)] = true
		}
	}
	return all, nil
}

// hides reports whether the documents of a file are something else than the
// objects that they name.
func (all *kustomizations) hides(name string) bool {
	if listing := all.listing[name]; len(listing) > 0 {
		return !slices.ContainsFunc(listing, func(k *kustomization) bool { return !k.Renames })
	}
	return all.inputs[name]
}

// namespaceOf returns the namespace that kustomize gives a file or a folder,
// or "" if that is none, or one for each of several overlays.
func (all *kustomizations) namespaceOf(name string, depth int) string {
	namespace := ""
	for i, k := range all.listing[name] {
		if depth > deepestOverlay {
			return ""
		}
		given := cmp.Or(all.namespaceOf(path.Dir(k.path), depth+1), k.Namespace)
		if i > 0 && given != namespace {
			return ""
		}
		namespace = given
	}
	return namespace
}

// adopter returns the kustomization that should list a new file: the nearest,
// if it lists files and would build the object under its own identity.
func (all *kustomizations) adopter(name string, id manifest.ID) *kustomization {
	for dir := name; len(all.byFolder) > 0 && dir != "."; {
		dir = path.Dir(dir)
		if k := all.byFolder[dir]; k != nil {
			namespace := cmp.Or(all.namespaceOf(dir, 0), k.Namespace)
			isNamespace := id.Group == "" && id.Kind == "Namespace"
			fits := namespace == "" || id.Namespace == namespace || id.Namespace == "" && (!isNamespace || id.Name == namespace)
			if k.editable && k.ListsFiles && !k.Renames && fits {
				return k
			}
			break
		}
	}
	return nil
}

// relative returns name as the kustomization would list it.
func (k *kustomization) relative(name string) string {
	up := ""
	for dir := path.Dir(k.path); dir != "."; dir, up = path.Dir(dir), up+"../" {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			return up + rest
		}
	}
	return up + name
}
