package mirror

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

const (
	// ledgerName has no extension, so that no tool takes it for a manifest.
	ledgerName   = ".mirrored"
	ledgerHeader = "# Kept by kubectl reverser: the objects that it has mirrored here, and may prune.\n"
	sensitiveTag = "sensitive: "
	clusterScope = "_cluster"
)

// ledger tells the document of a deleted object from a manifest that is yet to
// be applied. It says nothing of the cluster, so equal clusters give equal files.
type ledger struct {
	objects map[manifest.ID]bool
	// sensitive are the kinds once mirrored with --sensitive. Forgetting the flag
	// must not expose them.
	sensitive []schema.GroupKind
}

func parseLedger(content []byte) (*ledger, error) {
	text := strings.TrimPrefix(string(content), "\ufeff")
	l := &ledger{objects: make(map[manifest.ID]bool, strings.Count(text, "\n"))}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if kind, ok := strings.CutPrefix(line, sensitiveTag); ok {
			l.sensitive = append(l.sensitive, schema.ParseGroupKind(kind))
			continue
		}
		namespace, rest, _ := strings.Cut(line, "/")
		kind, escaped, _ := strings.Cut(rest, "/")
		name, err := url.PathUnescape(escaped)
		if err != nil || name == "" || strings.ContainsAny(line, " \t") {
			return nil, fmt.Errorf("line %d is not NAMESPACE/KIND/NAME; after a merge conflict, keep the lines of both sides", number)
		}
		if namespace == clusterScope {
			namespace = ""
		}
		l.objects[manifest.ID{GroupKind: schema.ParseGroupKind(kind), Namespace: namespace, Name: name}] = true
	}
	return l, nil
}

// after returns the file as it is after steps, or nil if it stays the same.
func (l *ledger) after(steps []step, sensitive []schema.GroupKind) []byte {
	updates := map[manifest.ID]bool{}
	for i := range steps {
		switch s := &steps[i]; s.action {
		case add, change, keep:
			if !l.objects[s.id] {
				updates[s.id] = true
			}
		case remove, forget:
			updates[s.id] = false
		}
	}
	var kinds []string
	for _, kind := range slices.Concat(l.sensitive, sensitive) {
		kinds = append(kinds, sensitiveTag+kind.String()+"\n")
	}
	slices.Sort(kinds)
	if kinds = slices.Compact(kinds); len(updates) == 0 && len(kinds) <= len(l.sensitive) {
		return nil
	}

	lines := make([]string, 0, len(l.objects)+len(updates))
	for id := range l.objects {
		if _, updated := updates[id]; !updated {
			lines = append(lines, ledgerLine(id))
		}
	}
	for id, present := range updates {
		if present {
			lines = append(lines, ledgerLine(id))
		}
	}
	slices.Sort(lines)
	return []byte(ledgerHeader + strings.Join(append(kinds, lines...), ""))
}

func ledgerLine(id manifest.ID) string {
	return cmp.Or(id.Namespace, clusterScope) + "/" + id.GroupKind.String() + "/" + url.PathEscape(id.Name) + "\n"
}

func (l *ledger) holdsKind(kind schema.GroupKind) bool {
	for id := range l.objects {
		if id.GroupKind == kind {
			return true
		}
	}
	return false
}
