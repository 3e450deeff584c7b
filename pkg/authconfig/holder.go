package authconfig

import (
	"context"
	"sync/atomic"
)

// Holder is the engine in force. A request is decided wholly by the engine
// that it found, so a swap drops none. The zero Holder refuses everything.
type Holder struct{ engine atomic.Pointer[Engine] }

// Swap puts engine in force, or none if it is nil.
func (h *Holder) Swap(engine *Engine) { h.engine.Store(engine) }

// Engine returns the engine in force, or nil.
func (h *Holder) Engine() *Engine { return h.engine.Load() }

// Decide implements Decider.
func (h *Holder) Decide(ctx context.Context, request *Request) Decision {
	return h.Engine().Decide(ctx, request)
}
