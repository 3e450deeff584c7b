package gitstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// mostCachedTrees bounds what a long watch remembers of earlier commits.
const mostCachedTrees = 1 << 12

// File is an entry of a commit that is not a folder.
type File struct {
	Hash Hash
	mode filemode.FileMode
}

// Regular tells a file from a symbolic link or a submodule.
func (f File) Regular() bool { return f.mode != filemode.Symlink && f.mode != filemode.Submodule }

// Files returns by full path the files of a commit under dir ("" for all), and
// the files directly within each folder above it.
func (r *Repo) Files(commit Hash, dir string) (map[string]File, error) {
	root, err := r.objects.rootOf(commit)
	if err != nil {
		return nil, err
	}
	files := map[string]File{}
	var walk func(tree Hash, prefix string) error
	walk = func(tree Hash, prefix string) error {
		entries, err := r.objects.tree(tree)
		for _, entry := range entries {
			path := prefix + entry.Name
			switch {
			case entry.Mode != filemode.Dir:
				files[path] = File{Hash: entry.Hash, mode: entry.Mode}
			case dir == "" || strings.HasPrefix(path+"/", dir+"/") || strings.HasPrefix(dir, path+"/"):
				if err := walk(entry.Hash, path+"/"); err != nil {
					return err
				}
			}
		}
		return err
	}
	return files, walk(root, "")
}

// Read returns a file's content.
func (r *Repo) Read(file File) ([]byte, error) { return r.objects.blob(file.Hash) }

func (o *objects) rootOf(commit Hash) (Hash, error) {
	if commit.IsZero() {
		return Hash{}, nil
	}
	found, err := o.commit(commit)
	if err != nil {
		return Hash{}, err
	}
	return found.TreeHash, nil
}

func (o *objects) tree(hash Hash) ([]object.TreeEntry, error) {
	if entries, ok := o.trees[hash]; ok || hash.IsZero() {
		return entries, nil
	}
	found, err := o.get(plumbing.TreeObject, hash)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(found); err != nil {
		return nil, err
	}
	o.remember(hash, tree.Entries)
	return tree.Entries, nil
}

func (o *objects) remember(hash Hash, entries []object.TreeEntry) {
	if o.trees == nil || len(o.trees) >= mostCachedTrees {
		o.trees = map[Hash][]object.TreeEntry{}
	}
	o.trees[hash] = entries
}

// edit adds to p the tree that base becomes, or returns zero if it is empty.
// The edits are sorted, and all their paths share their first depth bytes.
func (o *objects) edit(p *pack, base Hash, edits []Edit, depth int) (Hash, error) {
	old, err := o.tree(base)
	if err != nil {
		return Hash{}, err
	}
	byName := make(map[string]object.TreeEntry, len(old)+1)
	for _, entry := range old {
		byName[entry.Name] = entry
	}
	for len(edits) > 0 {
		name, _, isFolder := strings.Cut(edits[0].Path[depth:], "/")
		entry, exists := byName[name]
		if exists && (isFolder != (entry.Mode == filemode.Dir) || !(File{mode: entry.Mode}).Regular()) {
			return Hash{}, fmt.Errorf("cannot write %s: %s is in the way; move it", edits[0].Path, edits[0].Path[:depth+len(name)])
		}
		n := 1
		switch {
		case isFolder:
			folder := edits[0].Path[:depth+len(name)+1]
			for n < len(edits) && strings.HasPrefix(edits[n].Path, folder) {
				n++
			}
			entry.Mode = filemode.Dir
			if entry.Hash, err = o.edit(p, entry.Hash, edits[:n], len(folder)); err != nil {
				return Hash{}, err
			}
		case edits[0].Content == nil:
			entry.Hash = Hash{}
		default:
			entry.Hash = p.add(plumbing.BlobObject, edits[0].Content)
			if !exists {
				entry.Mode = filemode.Regular
			}
		}
		entry.Name = name
		byName[name], edits = entry, edits[n:]
	}

	entries := make([]object.TreeEntry, 0, len(byName))
	for _, entry := range byName {
		if !entry.Hash.IsZero() {
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return Hash{}, nil
	}
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(sortName(a), sortName(b)) })
	var content []byte
	for _, entry := range entries {
		content = append(strconv.AppendUint(content, uint64(entry.Mode), 8), ' ')
		content = append(append(append(content, entry.Name...), 0), entry.Hash[:]...)
	}
	hash := p.add(plumbing.TreeObject, content)
	delete(o.trees, base)
	o.remember(hash, entries)
	return hash, nil
}

func sortName(entry object.TreeEntry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

// change is a file that differs between two trees. A zero hash means absent.
type change struct {
	path     string
	old, new File
}

func (o *objects) changes(old, new Hash, prefix string) ([]change, error) {
	if old == new {
		return nil, nil
	}
	sides := map[string][2]object.TreeEntry{}
	var names []string
	for i, tree := range []Hash{old, new} {
		entries, err := o.tree(tree)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := sortName(entry)
			pair, seen := sides[name]
			if !seen {
				names = append(names, name)
			}
			pair[i] = entry
			sides[name] = pair
		}
	}
	var all []change
	for _, name := range names {
		switch was, is := sides[name][0], sides[name][1]; {
		case was.Hash == is.Hash:
		case strings.HasSuffix(name, "/"):
			inner, err := o.changes(was.Hash, is.Hash, prefix+name)
			if err != nil {
				return nil, err
			}
			all = append(all, inner...)
		default:
			all = append(all, change{path: prefix + name, old: File{was.Hash, was.Mode}, new: File{is.Hash, is.Mode}})
		}
	}
	return all, nil
}
