package authconfig_test

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

func TestJWTRefusesEachKindOfBadToken(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	cfg := issuer.Policy("developers")
	cfg.Identifiers[0].Config["audiences"] = []string{"a", "b"}
	engine := authtest.Compile(t, cfg)
	claims := func(name string, value any) authtest.Claims {
		all := authtest.Claims{"aud": []string{"b", "c", "a"}}
		all[name] = value
		return all
	}
	fine := claims("nbf", time.Now().Add(10*time.Second).Unix()) // The issuer's clock is a little ahead.
	good := issuer.Token(fine)
	expect(t, engine, withToken(good), 200)

	key, parts := issuer.Key(), strings.Split(good, ".")
	publicDER, err := x509.MarshalPKIXPublicKey(key.Key.(*rsa.PrivateKey).Public())
	if err != nil {
		t.Fatal(err)
	}
	unsigned := func(algorithm string) string {
		return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":%q,"kid":%q}`, algorithm, key.KeyID)) + "." + parts[1] + "."
	}
	signed := func(algorithm string, secret any) string {
		return issuer.TokenSignedBy(jose.JSONWebKey{Key: secret, KeyID: key.KeyID, Algorithm: algorithm}, fine)
	}
	stranger := authtest.NewKey(t)
	for _, c := range []struct{ token, reason string }{
		{unsigned("none"), "not a public-key one"},
		{unsigned("nOnE"), "not a public-key one"},
		{unsigned("RS256"), "signature is wrong"},
		{signed("HS256", publicDER), "not a public-key one"},
		{signed("HS256", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER})), "not a public-key one"},
		{signed("PS256", key.Key), "signature is wrong"},
		{signed("RS256", stranger.Key), "signature is wrong"},
		{issuer.TokenSignedBy(stranger, fine), "none of the issuer's keys"},
		{parts[0] + "." + strings.Split(issuer.Token(claims("sub", "admin")), ".")[1] + "." + parts[2], "signature is wrong"},
		{issuer.Token(claims("iss", issuer.URL+"/")), "issuer"},
		{issuer.Token(claims("aud", "a")), `audience "b"`},
		{issuer.Token(claims("exp", time.Now().Unix()-1)), "expired"},
		{issuer.Token(claims("exp", nil)), "no exp"},
		{issuer.Token(claims("exp", "never")), "no exp"},
		{issuer.Token(claims("nbf", time.Now().Add(time.Hour).Unix())), "nbf"},
		{issuer.Token(claims("iat", 1e300)), "iat"},
		{issuer.Token(claims("sub", nil)), "no sub"},
		{issuer.Token(claims("padding", strings.Repeat("x", 40_000))), "over 32768 bytes"},
		{"junk", "not a signed JWT"},
	} {
		if got := expect(t, engine, withToken(c.token), 401); !strings.Contains(got.Reason, c.reason) {
			t.Errorf("the reason is %q, want %q", got.Reason, c.reason)
		}
	}
}

func TestJWTTakesAHeaderAndAScheme(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	token, cfg := issuer.Token(nil), issuer.Policy("developers")
	engine := authtest.Compile(t, cfg)
	expect(t, engine, &authconfig.Request{Headers: authconfig.Headers{"authorization": "bearer  " + token}}, 200)
	expect(t, engine, &authconfig.Request{Headers: authconfig.Headers{"authorization": "Basic " + token}}, 401)

	cfg.Identifiers[0].Config["header"], cfg.Identifiers[0].Config["scheme"] = "X-Token", ""
	engine = authtest.Compile(t, cfg)
	expect(t, engine, &authconfig.Request{Headers: authconfig.Headers{"x-token": token}}, 200)
	expect(t, engine, withToken(token), 401)
}

func TestJWTFindsItsKeysAndTheirCA(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	write(t, caFile, issuer.CA)
	otherCA := authtest.NewCA(t, "other").PEM
	for _, c := range []struct {
		config     map[string]any
		compilerCA string
		failure    string
	}{
		{config: map[string]any{"jwksUrl": issuer.URL + "/keys", "trustedCAs": issuer.CA}},
		{config: map[string]any{"issuerUrl": issuer.URL, "trustedCAFiles": []string{caFile}}},
		{config: map[string]any{"issuerUrl": issuer.URL}, compilerCA: issuer.CA},
		{config: map[string]any{"issuerUrl": issuer.URL}, failure: "unknown authority"},
		{config: map[string]any{"issuerUrl": issuer.URL, "trustedCAs": otherCA}, compilerCA: issuer.CA, failure: "unknown authority"},
		{config: map[string]any{"issuerUrl": issuer.URL + "/"}, compilerCA: issuer.CA, failure: "must match exactly"},
		{config: map[string]any{"jwksUrl": issuer.URL + "/nothing"}, compilerCA: issuer.CA, failure: "answered 404"},
		{config: map[string]any{"jwksUrl": issuer.URL + "/.well-known/openid-configuration"}, compilerCA: issuer.CA, failure: "not a JWKS"},
	} {
		cfg := issuer.Policy("developers")
		cfg.Identifiers[0].Config = c.config
		engine, err := authconfig.Compiler{TrustedCAs: c.compilerCA}.Compile(t.Context(), cfg)
		switch {
		case c.failure == "" && err == nil:
			expect(t, engine, withToken(issuer.Token(nil)), 200)
		case c.failure == "" || !errors.Is(err, authconfig.ErrUnavailable) || !strings.Contains(err.Error(), c.failure):
			t.Errorf("got %v, want %q", err, c.failure)
		}
	}
}

func TestARotationRefusesNoFreshTokenEvenInAFloodOfUnknownKeyIDs(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	engine := authtest.Compile(t, issuer.Policy("developers"))
	old, madeUp := issuer.Token(nil), issuer.TokenSignedBy(authtest.NewKey(t), nil)
	start := time.Now()

	done := make(chan struct{})
	var flood sync.WaitGroup
	for range 50 {
		flood.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					expect(t, engine, withToken(madeUp), 401)
				}
			}
		})
	}
	for range 3 {
		issuer.Rotate()
		expect(t, engine, withToken(issuer.Token(nil)), 200)
		expect(t, engine, withToken(old), 200)
	}
	close(done)
	flood.Wait()

	// The compile's, a burst of three, and one a second.
	if fetches, limit := issuer.Fetches.Load(), 4+int64(time.Since(start).Seconds()); fetches > limit {
		t.Errorf("the keys were fetched %d times, want at most %d", fetches, limit)
	}
}

func TestAKnownTokenEndsWithItsKeyOrItsTime(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	cfg := issuer.Policy("developers")
	steady := authtest.Compile(t, cfg)
	cfg.Identifiers[0].Config["minRefreshInterval"] = "1s"
	refreshing := authtest.Compile(t, cfg)
	long, brief := withToken(issuer.Token(nil)), withToken(issuer.Token(authtest.Claims{"exp": time.Now().Unix() + 3}))
	expect(t, steady, brief, 200)
	expect(t, refreshing, long, 200)

	issuer.Rotate()
	issuer.DropOldKeys()
	for deadline := time.Now().Add(30 * time.Second); steady.Decide(t.Context(), brief).Status != 401 || refreshing.Decide(t.Context(), long).Status != 401; {
		if time.Now().After(deadline) {
			t.Fatal("an expired token, or one from a dropped key, is still taken")
		}
		time.Sleep(20 * time.Millisecond)
	}
	expect(t, steady, long, 200)
	expect(t, refreshing, withToken(issuer.Token(nil)), 200)
}

func TestWhileTheIssuerIsDownKnownKeysWorkAndEditsApply(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	engine := authtest.Compile(t, issuer.Policy("developers"))
	issuer.Down.Store(true)
	dev := withToken(issuer.Token(nil))
	expect(t, engine, dev, 200)

	if _, err := authconfig.Compile(issuer.Policy("viewers")); !errors.Is(err, authconfig.ErrUnavailable) {
		t.Errorf("a first fetch failed, and the compile gave %v", err)
	}
	edited, err := authconfig.Compiler{Previous: engine}.Compile(t.Context(), issuer.Policy("viewers"))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, edited, dev, 403)

	issuer.Rotate()
	expect(t, engine, withToken(issuer.Token(nil)), 503)
	issuer.Down.Store(false)
	expect(t, engine, withToken(issuer.Token(nil)), 200)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
