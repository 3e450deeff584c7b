package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// rediscoverEvery is how soon a type that comes or goes is noticed.
const rediscoverEvery = 5 * time.Second

// Watch keeps a request's objects current, through expired watches, restarts
// of the server, and types that come and go.
type Watch struct {
	cluster  *Cluster
	request  Request
	progress *Progress
	slots    chan struct{}
	changes  chan struct{}
	stop     func()

	// mutex is held while followers are replaced, so that no snapshot sees one
	// that has yet to list.
	mutex       sync.Mutex
	scope       *Scope
	followers   map[manifest.Type]*follower
	autoscalers *follower
	autoscaled  map[manifest.ID]bool
}

// Watch returns once every type has been listed, or has failed to be.
func (c *Cluster) Watch(ctx context.Context, scope *Scope, progress *Progress) *Watch {
	ctx, cancel := context.WithCancel(ctx)
	w := &Watch{
		cluster: c, request: scope.request, progress: progress, followers: map[manifest.Type]*follower{},
		slots: make(chan struct{}, listsAtOnce), changes: make(chan struct{}, 1),
	}
	// A type stays sensitive even if it is removed and installed again.
	w.request.Sensitive, w.request.SensitiveKinds = nil, scope.SensitiveKinds
	rescale := make(chan struct{}, 1)
	if query, ok := scope.autoscalerQuery(); ok {
		w.autoscalers = follow(ctx, reader{cluster: c, scope: scope, progress: &Progress{}}, query, w.slots, func() { signal(rescale) })
		<-w.autoscalers.ready
	}
	w.adjust(ctx, scope)

	var running sync.WaitGroup
	running.Go(func() { w.maintain(ctx, scope, rescale) })
	w.stop = func() {
		cancel()
		running.Wait()
		for _, f := range w.followers {
			f.stop()
		}
		if w.autoscalers != nil {
			w.autoscalers.stop()
		}
	}
	return w
}

// Stop ends the watch and waits for it.
func (w *Watch) Stop() { w.stop() }

// Changes receives when a snapshot may differ from the last one.
func (w *Watch) Changes() <-chan struct{} { return w.changes }

// Snapshot returns the objects as they are now. It asks which cluster this is
// only after it has taken them, so that they cannot be those of a later one.
func (w *Watch) Snapshot(ctx context.Context) (*Snapshot, error) {
	w.mutex.Lock()
	select {
	case <-w.changes:
	default:
	}
	scope := w.scope
	results := make([]listed, len(scope.Types))
	for i, t := range scope.Types {
		results[i] = w.followers[t].current()
	}
	w.mutex.Unlock()
	identity, err := w.cluster.Identify(ctx)
	if err != nil {
		return nil, err
	}
	return w.cluster.snapshot(identity, scope, results)
}

func (w *Watch) maintain(ctx context.Context, scope *Scope, rescale <-chan struct{}) {
	tick := time.NewTicker(rediscoverEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-rescale:
		case <-tick.C:
			// While the request cannot be resolved, the last scope stands, and its
			// followers report what they cannot list.
			if catalog, err := w.cluster.Discover(ctx); err == nil {
				if next, err := catalog.Resolve(w.request); err == nil {
					scope = next
				}
			}
		}
		w.adjust(ctx, scope)
	}
}

// adjust starts and stops followers to fit scope, and starts anew those whose
// objects have gained or lost an autoscaler.
func (w *Watch) adjust(ctx context.Context, scope *Scope) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	before := w.autoscaled
	if w.autoscalers != nil {
		if now := w.autoscalers.current(); now.err == nil {
			w.autoscaled = targetsOf(now.Objects)
		}
	}
	differs := w.scope == nil || !slices.Equal(w.scope.Omitted, scope.Omitted)
	maps.DeleteFunc(w.followers, func(t manifest.Type, f *follower) bool {
		if slices.Contains(scope.Types, t) && sameTargets(t, before, w.autoscaled) && sameTargets(t, w.autoscaled, before) {
			return false
		}
		f.stop()
		differs = true
		return true
	})

	r := reader{cluster: w.cluster, scope: scope, autoscaled: w.autoscaled, progress: w.progress}
	var started []*follower
	for _, t := range scope.Types {
		if w.followers[t] == nil {
			w.followers[t] = follow(ctx, r, scope.query(t), w.slots, func() { signal(w.changes) })
			started = append(started, w.followers[t])
		}
	}
	for _, f := range started {
		<-f.ready
		w.progress.Types.Add(1)
	}
	if w.scope = scope; differs {
		signal(w.changes)
	}
}

// sameTargets reports whether each target of type t in some is also in others.
func sameTargets(t manifest.Type, some, others map[manifest.ID]bool) bool {
	for id := range some {
		if id.GroupKind == t.GroupKind() && !others[id] {
			return false
		}
	}
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
