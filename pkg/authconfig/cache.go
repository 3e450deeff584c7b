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

// verdictCache remembers what the authorizers said. Its key has all that they
// read, whatever the settings list, so it can change the time that a verdict
// takes and never the verdict. A nil one remembers nothing.
type verdictCache struct {
	key              []keyField
	ttl, negativeTTL time.Duration
	verdicts         *lru.Cache[[sha256.Size]byte, verdict]
}

type keyField func(*canonicalRequest, *Identity) string

type verdict struct {
	denial error
	expiry time.Time
}

func newVerdictCache(settings *Cache, authorizers authorizer) (*verdictCache, error) {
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
	// No verdict is ever served stale: what made one would make it again.
	_, errs[2] = parseDuration("maxStaleness", settings.MaxStaleness, 0)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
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
	c.key = append(c.key, authorizers.inputs()...)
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
		return claimField(claim), nil
	}
	if header, ok := strings.CutPrefix(name, "header:"); ok {
		header, err := headerName(header)
		return func(r *canonicalRequest, _ *Identity) string { return r.Headers[header] }, err
	}
	return nil, fmt.Errorf("%q is none of sub, tenant, method, host, path, header:NAME and claim:NAME", name)
}

func claimField(name string) keyField {
	return func(_ *canonicalRequest, i *Identity) string { return keyText(i.Claims[name]) }
}

// keyText keeps apart what JSON would not, such as bytes that are not UTF-8.
func keyText(value any) string { return fmt.Sprintf("%#v", value) }

// keyOf takes each field with its length, so that none can run into the next.
func (c *verdictCache) keyOf(request *canonicalRequest, identity *Identity) [sha256.Size]byte {
	encoded := make([]byte, 0, 512)
	add := func(value string) { encoded = append(binary.AppendUvarint(encoded, uint64(len(value))), value...) }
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
	if known, ok := c.verdicts.Get(key); ok && now.Before(known.expiry) {
		return known.denial
	}

	err := authorizers.authorize(ctx, request, identity, nil)
	switch {
	case errors.Is(err, ErrUnavailable): // That is no verdict.
	case err != nil:
		c.verdicts.Add(key, verdict{denial: err, expiry: now.Add(c.negativeTTL)})
	default:
		c.verdicts.Add(key, verdict{expiry: now.Add(c.ttl)})
	}
	return err
}
