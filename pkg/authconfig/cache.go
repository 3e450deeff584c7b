package authconfig

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const knownVerdicts = 100_000

// verdictCache remembers what the authorizers said. Identifiers run for every
// request, and each engine starts with an empty cache. A nil one remembers
// nothing.
type verdictCache struct {
	key              []keyField
	ttl, negativeTTL time.Duration
	// staleFor is how long past its time a verdict may cover for an error.
	staleFor time.Duration
	verdicts *lru.Cache[[sha256.Size]byte, verdict]
}

type keyField func(*canonicalRequest, *Identity) string

type verdict struct {
	denial error
	expiry time.Time
}

func newVerdictCache(settings *Cache) (*verdictCache, error) {
	if settings == nil {
		return nil, nil
	}
	if settings.Backend != "" && settings.Backend != "memory" {
		return nil, fmt.Errorf("backend %q is not implemented; the only one is memory", settings.Backend)
	}
	shared := map[string]bool{
		"addr": settings.Addr != "", "username": settings.Username != "", "password": settings.Password != "",
		"keyPrefix": settings.KeyPrefix != "", "tls": settings.TLS, "l1Size": settings.L1Size != 0,
	}
	for _, key := range sortedKeys(shared) {
		if shared[key] {
			return nil, fmt.Errorf("%s is not implemented; the only backend is memory", key)
		}
	}

	c := new(verdictCache)
	var errs [3]error
	c.ttl, errs[0] = parseDuration("ttl", settings.TTL, 0)
	c.negativeTTL, errs[1] = parseDuration("negativeTtl", settings.NegativeTTL, 5*time.Second)
	c.staleFor, errs[2] = parseDuration("maxStaleness", settings.MaxStaleness, 5*time.Minute)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if !settings.ServeStaleOnError {
		c.staleFor = 0
	}
	for _, name := range settings.Key {
		field, err := newKeyField(name)
		if err != nil {
			return nil, fmt.Errorf("key: %w", err)
		}
		c.key = append(c.key, field)
	}
	if c.ttl == 0 || len(c.key) == 0 {
		return nil, nil
	}
	var err error
	c.verdicts, err = lru.New[[sha256.Size]byte, verdict](knownVerdicts)
	return c, err
}

func newKeyField(name string) (keyField, error) {
	switch name {
	case "sub":
		return func(_ *canonicalRequest, i *Identity) string { return i.Subject }, nil
	case "tenant":
		return func(r *canonicalRequest, _ *Identity) string { return r.Tenant }, nil
	case "method":
		return func(r *canonicalRequest, _ *Identity) string { return r.Method }, nil
	case "host":
		return func(r *canonicalRequest, _ *Identity) string { return r.Host }, nil
	case "path":
		return func(r *canonicalRequest, _ *Identity) string { return url.PathEscape(r.Path) + "?" + r.query }, nil
	}
	if claim, ok := strings.CutPrefix(name, "claim:"); ok && claim != "" {
		return func(_ *canonicalRequest, i *Identity) string { return claimJSON(i.Claims[claim]) }, nil
	}
	if header, ok := strings.CutPrefix(name, "header:"); ok {
		header, err := headerName(header)
		return func(r *canonicalRequest, _ *Identity) string { return r.Headers[header] }, err
	}
	return nil, fmt.Errorf("%q is none of sub, tenant, method, host, path, header:NAME and claim:NAME", name)
}

// keyOf always includes the identifier, since two can know the same subject.
// Each field goes in with its length, so that none can run into the next.
func (c *verdictCache) keyOf(request *canonicalRequest, identity *Identity) [sha256.Size]byte {
	encoded := make([]byte, 0, 512)
	add := func(value string) { encoded = append(binary.AppendUvarint(encoded, uint64(len(value))), value...) }
	add(identity.Source)
	for _, field := range c.key {
		add(field(request, identity))
	}
	return sha256.Sum256(encoded)
}

func (c *verdictCache) authorize(ctx context.Context, authorizers authorizer, request *canonicalRequest, identity *Identity, trace *trace) error {
	if c == nil || trace != nil {
		return authorizers.authorize(ctx, request, identity, trace)
	}
	key, now := c.keyOf(request, identity), time.Now()
	known, ok := c.verdicts.Get(key)
	if ok && now.Before(known.expiry) {
		return known.denial
	}

	err := authorizers.authorize(ctx, request, identity, nil)
	switch {
	case errors.Is(err, ErrUnavailable):
		if ok && now.Sub(known.expiry) < c.staleFor {
			return known.denial
		}
	case err != nil:
		c.verdicts.Add(key, verdict{denial: err, expiry: now.Add(c.negativeTTL)})
	default:
		c.verdicts.Add(key, verdict{expiry: now.Add(c.ttl)})
	}
	return err
}
