package authz

import (
	"context"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// lifetime counts from when a review was sent. It leaves the API server two
	// of the ten seconds to learn of a change itself.
	lifetime = 8 * time.Second
	// settling is how long after a change no answer is kept, since the API
	// server's authorizer may hear of it later than we do.
	settling    = 250 * time.Millisecond
	mostAnswers = 100_000
)

type question struct {
	who [sha256.Size]byte
	Action
}

type answer struct {
	asked time.Time
	// done closes when allowed and err are set.
	done    chan struct{}
	allowed bool
	err     error
}

// answers remembers reviews, and makes one of many that are the same.
type answers struct {
	mu     sync.Mutex
	recent *simplelru.LRU[question, *answer]
	// changed has the last change to RBAC in each namespace, and under "" the
	// last to the cluster's own.
	changed map[string]time.Time
	pruned  time.Time
}

func newAnswers() *answers {
	recent, _ := simplelru.NewLRU[question, *answer](mostAnswers, nil) // It refuses only a size below 1.
	return &answers{recent: recent, changed: map[string]time.Time{}}
}

// current returns the answer that stands or is on its way. The lock is held.
func (a *answers) current(q question) *answer {
	found, ok := a.recent.Get(q)
	if !ok || time.Since(found.asked) >= lifetime {
		return nil
	}
	if settled := found.asked.Add(-settling); settled.Before(a.changed[""]) || settled.Before(a.changed[q.Namespace]) {
		return nil
	}
	select {
	case <-found.done:
		if found.err != nil {
			return nil
		}
	default:
	}
	return found
}

// known returns an answer that takes no waiting.
func (a *answers) known(q question) (allowed, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if found := a.current(q); found != nil {
		select {
		case <-found.done:
			return found.allowed, found.err == nil
		default:
		}
	}
	return false, false
}

func (a *answers) get(ctx context.Context, q question, review func() (bool, error)) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	a.mu.Lock()
	found := a.current(q)
	first := found == nil
	if first {
		found = &answer{asked: time.Now(), done: make(chan struct{})}
		a.recent.Add(q, found)
	}
	a.mu.Unlock()

	if first {
		found.allowed, found.err = review()
		close(found.done)
	}
	select {
	case <-found.done:
		return found.allowed, found.err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (a *answers) forget(namespace string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	a.changed[namespace] = now
	if now.Sub(a.pruned) > lifetime {
		a.pruned = now
		maps.DeleteFunc(a.changed, func(_ string, at time.Time) bool { return now.Sub(at) > lifetime+settling })
	}
}
