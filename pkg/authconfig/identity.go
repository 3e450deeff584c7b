package authconfig

import (
	"context"
	"errors"
	"fmt"
	"maps"
)

// Identity is who a request is from. Requests with the same credential share
// one, so it must not be changed.
type Identity struct {
	Subject string `json:"subject"`
	// Source is the name of the identifier that found it.
	Source string         `json:"source"`
	Claims map[string]any `json:"claims"`
}

type identityKey struct{}

// WithIdentity is how middleware and interceptors pass the caller on.
func WithIdentity(ctx context.Context, identity *Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, identity)
}

// IdentityFrom returns the caller behind a door. There is none for a request
// that only shadow mode let in.
func IdentityFrom(ctx context.Context) (*Identity, bool) {
	identity, _ := ctx.Value(identityKey{}).(*Identity)
	return identity, identity != nil
}

// errNoCredential lets the next identifier try. Any other error is final.
var errNoCredential = errors.New("the request has no credential of this kind")

type identifier interface {
	identify(ctx context.Context, request *canonicalRequest) (*Identity, error)
}

func (c *compilation) identifier(module Module) (identifier, error) {
	switch module.Type {
	case "jwt":
		return c.jwt(module)
	case "apikey":
		return c.apiKey(module)
	case "mtls":
		return c.mtls(module)
	default:
		return nil, unimplementedType(module, "jwt, apikey and mtls")
	}
}

func (e *Engine) identify(ctx context.Context, request *canonicalRequest, trace *trace) (*Identity, error) {
	var merged *Identity
	for _, identifier := range e.identifiers {
		identity, err := identifier.module.identify(ctx, request)
		switch {
		case errors.Is(err, errNoCredential) && !e.allMust:
			trace.add(identifier.label, Skipped, "%v", err)
			continue
		case err != nil:
			trace.add(identifier.label, Failed, "%v", err)
			return nil, fmt.Errorf("%s: %w", identifier.label, err)
		}
		trace.add(identifier.label, Passed, "the subject is %q", identity.Subject)
		if !e.allMust {
			return identity, nil
		}
		if merged == nil {
			merged = &Identity{Subject: identity.Subject, Source: identity.Source, Claims: map[string]any{}}
		}
		maps.Copy(merged.Claims, identity.Claims)
	}
	if merged == nil {
		return nil, errors.New("the request has no credential")
	}
	return merged, nil
}
