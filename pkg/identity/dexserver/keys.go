package dexserver

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dexidp/dex/server/signer"
	"github.com/dexidp/dex/storage"
)

// Keys returns the stored keys, private one included.
func (s *Server) Keys(ctx context.Context) (storage.Keys, error) { return s.store.GetKeys(ctx) }

// Sign signs payload with the current key.
func (s *Server) Sign(ctx context.Context, payload []byte) (string, error) {
	return s.current.Load().signer.Sign(ctx, payload)
}

// Rotate has Dex replace its signing key now. No token is issued until announce
// returns, so announce can have a verifier learn the new key, through Sign,
// before any client holds a token that needs it.
func (s *Server) Rotate(ctx context.Context, announce func(context.Context)) error {
	s.signing.Lock()
	defer s.signing.Unlock()

	if err := s.rotateBy(ctx, time.Unix(0, 0)); err != nil {
		return err
	}
	// The signer rotates a key that is due as it starts. The context, already
	// ended, keeps it from doing more.
	ended, end := context.WithCancel(ctx)
	end()
	s.current.Load().signer.Start(ended)

	keys, err := s.store.GetKeys(ctx)
	if err != nil {
		return err
	}
	if keys.NextRotation.Unix() == 0 {
		return errors.New("the key was not rotated; see Dex's log")
	}
	announce(ctx)
	return nil
}

// rotateBy moves the next rotation forward to deadline, if it is later.
func (s *Server) rotateBy(ctx context.Context, deadline time.Time) error {
	if keys, err := s.store.GetKeys(ctx); err != nil || !keys.NextRotation.After(deadline) {
		return err
	}
	return s.store.UpdateKeys(ctx, func(keys storage.Keys) (storage.Keys, error) {
		keys.NextRotation = deadline
		return keys, nil
	})
}

type gatedSigner struct {
	signer.Signer
	gate *sync.RWMutex
}

func (g gatedSigner) Sign(ctx context.Context, payload []byte) (string, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.Signer.Sign(ctx, payload)
}
