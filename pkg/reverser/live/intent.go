package live

import (
	"github.com/agentlab/agentlab/pkg/reverser/document"
	"github.com/agentlab/agentlab/pkg/reverser/manifest"
	"github.com/agentlab/agentlab/pkg/reverser/source"
)

// intents holds each object as people have made it, from when an applier
// overwrites their edits until it has brought them back. An edit in between is
// made to the overwritten state, so only its difference can be mirrored.
type intents map[manifest.ID]*manifest.Object

// follow takes a change of content, and returns the state to mirror if the verdict is Mirror.
func (in intents) follow(t manifest.Type, verdict Verdict, operation Operation, change source.Change, object *manifest.Object) *manifest.Object {
	meant := in[object.ID]
	delete(in, object.ID)
	if operation != Update || verdict == Skip || meant == nil && verdict == Mirror {
		return object
	}
	if meant == nil {
		meant = change.Before
	}
	ours, err := meant.Content()
	from, errFrom := change.Before.Content()
	to, errTo := object.Content()
	if err != nil || errFrom != nil || errTo != nil { // One of them has no document.
		return object
	}
	if verdict == Mirror {
		ours = document.Carry(ours, from, to)
		meant = object.With(t, ours, meant)
	}
	if !ours.Equal(to) {
		in[object.ID] = meant
	}
	return meant
}
