package source

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// watchLifetime is also how soon a revoked right takes effect.
const watchLifetime = 5 * time.Minute

// follower keeps one collection current.
type follower struct {
	reader reader
	query  Collection
	// changed is called when the files may have to change.
	changed func()
	stop    func()
	// ready is closed after the first list, whatever came of it.
	ready chan struct{}

	mutex   sync.Mutex
	objects map[manifest.ID]*manifest.Object
	err     error
}

// follow starts a follower, which runs until its stop is called.
func follow(ctx context.Context, r reader, query Collection, slots chan struct{}, changed func()) *follower {
	ctx, cancel := context.WithCancel(ctx)
	f := &follower{reader: r, query: query, changed: changed, ready: make(chan struct{})}
	var running sync.WaitGroup
	running.Go(func() { f.run(ctx, slots) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	return f
}

func (f *follower) run(ctx context.Context, slots chan struct{}) {
	ready := sync.OnceFunc(func() { close(f.ready) })
	pause := newBackoff()
	for ctx.Err() == nil {
		slots <- struct{}{}
		filled, err := f.reader.list(ctx, f.query)
		<-slots
		if ctx.Err() != nil {
			break
		}
		f.replace(filled, err)
		ready()
		// A type that may be listed but not watched ends up being polled.
		for version := filled.resourceVersion; err == nil && ctx.Err() == nil; {
			started := time.Now()
			if version, err = f.watch(ctx, version); time.Since(started) > time.Second {
				pause = newBackoff()
			} else if err == nil {
				sleep(ctx, pause.Step())
			}
		}
		sleep(ctx, pause.Step())
	}
	select {
	case <-f.ready:
	default:
		f.replace(f.query, ctx.Err())
		ready()
	}
}

func newBackoff() *wait.Backoff {
	return &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 20, Cap: 30 * time.Second}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (f *follower) replace(filled Collection, err error) {
	objects := make(map[manifest.ID]*manifest.Object, len(filled.Objects))
	for _, object := range filled.Objects {
		objects[object.ID] = object
	}
	f.mutex.Lock()
	same := (err == nil) == (f.err == nil) && maps.EqualFunc(objects, f.objects, (*manifest.Object).SameFile)
	f.objects, f.err = objects, err
	f.mutex.Unlock()
	if !same {
		f.changed()
	}
}

// watch applies events until the server ends the watch, and returns where to
// go on from. After an error, only a new list can be trusted.
func (f *follower) watch(ctx context.Context, version string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+30*time.Second)
	defer cancel()
	body, err := f.reader.cluster.request(f.query).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(watchLifetime.Seconds()))).Stream(ctx)
	if err != nil {
		return version, err
	}
	defer body.Close()
	decoder, renderer := manifest.NewDecoder(body), f.reader.renderer(f.query.Type)
	for {
		var event string
		var live *manifest.Live
		err := decoder.Fields(func(key string) error {
			value, err := decoder.Live()
			switch key {
			case "type":
				event = value.Text
			case "object":
				live = value
			}
			return err
		})
		switch {
		case errors.Is(err, io.EOF):
			return version, nil
		case err != nil:
			return version, err
		case live == nil || event == "ERROR":
			return version, errors.New("the server cannot go on with the watch")
		}
		if version = live.Str("metadata", "resourceVersion"); event != "BOOKMARK" {
			f.apply(renderer.Render(live), event == "DELETED")
		}
	}
}

func (f *follower) apply(object *manifest.Object, deleted bool) {
	f.mutex.Lock()
	before := f.objects[object.ID]
	after := object
	if f.objects[object.ID] = object; deleted {
		delete(f.objects, object.ID)
		after = nil
	}
	f.mutex.Unlock()
	if !before.SameFile(after) {
		f.changed()
	}
}

func (f *follower) current() listed {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	result := listed{Collection: f.query, err: f.err}
	result.Objects = slices.AppendSeq(make([]*manifest.Object, 0, len(f.objects)), maps.Values(f.objects))
	return result
}
