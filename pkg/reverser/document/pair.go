package document

import (
	"slices"

	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// pair is one step of an edit: an entry is new (no entry), goes (no want), or
// goes from old to want.
type pair struct {
	entry     *entry
	old, want *manifest.Value
}

// pairFields keeps the fields in their order, and puts new ones last.
func pairFields(entries []entry, old, want *manifest.Value) []pair {
	olds, wants := old.Fields(), want.Fields()
	var pairs []pair
	for i := range entries {
		key := entries[i].key.Value
		pairs = append(pairs, pair{entry: &entries[i], old: olds[key], want: wants[key]})
		delete(wants, key)
	}
	for i := range want.Children {
		if field := wants[want.Children[i].Key]; field != nil {
			pairs = append(pairs, pair{want: field})
		}
	}
	return pairs
}

// pairItems finds each wanted item's earlier self, so that comments move with
// their items: the item of the same name or value, else the one in its place.
func pairItems(entries []entry, old, want *manifest.Value) []pair {
	byName := map[string][]int{}
	for i := range old.Children {
		name := nameOf(&old.Children[i])
		byName[name] = append(byName[name], i)
	}
	pairs := make([]pair, len(want.Children))
	taken := make([]bool, len(entries))
	take := func(i, from int) {
		pairs[i].entry, pairs[i].old, taken[from] = &entries[from], &old.Children[from], true
	}
	for i := range pairs {
		pairs[i].want = &want.Children[i]
		if name := nameOf(pairs[i].want); len(byName[name]) > 0 {
			take(i, byName[name][0])
			byName[name] = byName[name][1:]
		}
	}
	for i := range min(len(pairs), len(entries)) {
		if pairs[i].entry == nil && !taken[i] {
			take(i, i)
		}
	}
	for i := range entries {
		if !taken[i] {
			pairs = slices.Insert(pairs, min(i, len(pairs)), pair{entry: &entries[i]})
		}
	}
	return pairs
}

func nameOf(item *manifest.Value) string {
	if id, ok := manifest.IDOf(item); ok {
		return id.String()
	}
	if name := item.Str("name"); name != "" {
		return name
	}
	sorted := item.Clone()
	sorted.Sort()
	return string(manifest.AppendYAML(nil, wrap(manifest.List, sorted), 0))
}
