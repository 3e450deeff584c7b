package authconfig_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

// byHeader goes by a header that no cache key here has, which shows whether a
// verdict was made anew. Without the header, it fails.
const byHeader = keys + `authorizers: [{type: cel, config: {expression: 'request.headers["x-verdict"] == "allow"'}}]
`

func asking(key, verdict string) *authconfig.Request {
	request := withKey(key)
	if verdict != "" {
		request.Headers["x-verdict"] = verdict
	}
	return request
}

func TestVerdictsLastForTheirTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := authtest.Engine(t, byHeader+"cache: {ttl: 1m, key: [sub], backend: memory}")
		expect(t, engine, asking("dev-key", "allow"), 200)
		expect(t, engine, asking("viewer-key", "deny"), 403)
		expect(t, engine, asking("viewer-key", "allow"), 403)
		expect(t, engine, asking("wrong", "allow"), 401)
		time.Sleep(5 * time.Second)
		expect(t, engine, asking("viewer-key", "allow"), 200)
		expect(t, engine, asking("dev-key", "deny"), 200)
		time.Sleep(55 * time.Second)
		expect(t, engine, asking("dev-key", ""), 503)
		expect(t, engine, asking("dev-key", "deny"), 403)
	})
}

func TestWithoutATTLOrAKeyNothingIsCached(t *testing.T) {
	for _, cache := range []string{"cache: {key: [sub]}", "cache: {ttl: 1m}", "cache: {ttl: 0s, key: [sub]}"} {
		engine := authtest.Engine(t, byHeader+cache)
		expect(t, engine, asking("dev-key", "allow"), 200)
		expect(t, engine, asking("dev-key", "deny"), 403)
	}
}

func TestEachKeyFieldSeparatesVerdicts(t *testing.T) {
	engine := authtest.Engine(t, byHeader+`cache: {ttl: 1h, key: [tenant, method, host, path, "header:X-A", "header:X-B", "claim:roles"]}`)
	request := func(verdict string) *authconfig.Request {
		r := asking("dev-key", verdict)
		r.Headers["x-a"] = "ab"
		return r
	}
	expect(t, engine, request("allow"), 200)
	expect(t, engine, request("deny"), 200)
	for _, change := range []func(*authconfig.Request){
		func(r *authconfig.Request) { r.Tenant = "t" },
		func(r *authconfig.Request) { r.Method = "PUT" },
		func(r *authconfig.Request) { r.Host = "other.test" },
		func(r *authconfig.Request) { r.Path = "/other" },
		func(r *authconfig.Request) { r.Path = "/?query" },
		func(r *authconfig.Request) { r.Headers["x-a"], r.Headers["x-b"] = "a", "b" },
		func(r *authconfig.Request) { r.Headers["x-api-key"] = "viewer-key" },
	} {
		changed := request("deny")
		change(changed)
		expect(t, engine, changed, 403)
	}
}

func TestAStaleVerdictCoversForAnErrorOnlyWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := authtest.Engine(t, byHeader+"cache: {ttl: 1m, key: [sub], serveStaleOnError: true, maxStaleness: 1m}")
		expect(t, engine, asking("dev-key", "allow"), 200)
		time.Sleep(90 * time.Second)
		expect(t, engine, asking("dev-key", ""), 200)
		expect(t, engine, asking("viewer-key", ""), 503)
		time.Sleep(30 * time.Second)
		expect(t, engine, asking("dev-key", ""), 503)
	})
}
