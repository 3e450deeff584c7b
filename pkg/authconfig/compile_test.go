package authconfig_test

import (
	"strings"
	"testing"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

func TestCompileNamesWhatItRefuses(t *testing.T) {
	identifier := func(module string) string { return anyone + "identifiers: [" + module + "]" }
	authorizer := func(module string) string { return keys + "authorizers: [" + module + "]" }
	base := keys + anyone
	authtest.Engine(t, base)
	nested := `{type: rbac}`
	for range 17 {
		nested = "{type: composite, config: {anyOf: [" + nested + "]}}"
	}

	for _, c := range []struct{ spec, want string }{
		{anyone, "identifiers: list at least one"},
		{keys, "authorizers: list at least one"},
		{base + "host: [a.test]", `unknown field "host"`},
		{base + "Hosts: [a.test]", `unknown field "Hosts"`},
		{base + "canary: {weight: 5}", "canary is not implemented"},
		{base + "revocation: {enabled: true}", "revocation is not implemented"},
		{base + "mode: audit", `mode: "audit"`},
		{base + "mode: shadow", "shadowExpiry"},
		{base + "identifierMode: any", `identifierMode: "any"`},
		{base + "hosts: ['https://a.test']", `hosts: "https://a.test"`},
		{base + "hosts: ['']", `hosts: ""`},
		{base + "cache: {backend: valkey}", `cache: backend "valkey" is not implemented`},
		{base + "cache: {addr: 'cache:6379'}", "cache: addr is not implemented"},
		{base + "cache: {sharedHmacKey: x}", `unknown field "cache.sharedHmacKey"`},
		{base + "cache: {ttl: 1m, key: [body]}", `cache: key: "body"`},
		{base + "cache: {ttl: soon}", `cache: ttl: "soon"`},
		{base + "rateLimit: {distributed: {type: valkey}}", "rateLimit: distributed is not implemented"},
		{base + "rateLimit: {overrides: {a: {burst: 1}}}", `overrides["a"] needs rps`},
		{base + "rateLimit: {default: {rps: -1}}", "default: rps and burst"},
		{base + "rateLimit: {bucketIdleTTL: 300}", "nanoseconds"},
		{base + "response: [{name: r, type: jwt-issue}]", `response "r": type "jwt-issue" is not implemented`},
		{base + "response: [{type: header-remove}]", "response 1: it names no header"},
		{base + "response: [{type: header-add, config: {upstream: {'a b': c}}}]", `"a b" is not a header's name`},
		{base + `response: [{type: header-add, config: {upstream: {a: "b\r\nc: d"}}}]`, "control character"},
		{base + "response: [{type: header-add, config: {upstream: {Content-Length: '1'}}}]", "frames the message"},
		{identifier("{name: i, type: oauth2}"), `identifier "i": type "oauth2" is not implemented`},
		{identifier("{name: i, type: rbac}"), `type "rbac" is not implemented`},
		{identifier("{name: i, type: mtls, configs: {}}"), `unknown field "identifiers[0].configs"`},
		{identifier("{type: jwt, config: {jwksUrl: 'https://127.0.0.1:1', audience: a}}"), `unknown field "audience"`},
		{identifier("{type: jwt}"), "give issuerUrl, jwksUrl or both"},
		{identifier("{type: jwt, config: {jwksUrl: 'file:///keys'}}"), "jwksUrl is not an https or http URL"},
		{identifier("{type: jwt, config: {idpRef: lab}}"), `idpRef "lab"`},
		{identifier("{type: jwt, config: {jwksUrl: 'https://127.0.0.1:1', trustedCAs: junk}}"), "trustedCAs holds no PEM"},
		{identifier("{type: apikey}"), "give static or hashed"},
		{identifier("{type: apikey, config: {static: {}, hashed: {file: f}}}"), "give static or hashed"},
		{identifier("{type: apikey, config: {static: {s3cret: {subject: a, role: b}}}}"), `unknown field "role"`},
		{identifier("{type: apikey, config: {static: {s3cret: ''}}}"), "no subject"},
		{identifier("{type: apikey, config: {hashed: {file: f, dir: d}}}"), "give one of"},
		{identifier("{type: apikey, config: {hashed: {entries: {a: {hash: s3cret}}}}}"), `key "a": the hash is not like`},
		{identifier("{type: mtls, config: {trustForwardedClientCert: true}}"), "needs trustedCAs"},
		{identifier("{type: mtls, config: {trustedCAs: x}}"), "need trustForwardedClientCert"},
		{authorizer("{name: a, type: opa}"), `authorizer "a": type "opa" is not implemented`},
		{authorizer("{type: rbac, config: {deny: [x]}}"), `unknown field "deny"`},
		{authorizer("{type: rbac, config: {rolesFrom: groups}}"), `rolesFrom: "groups"`},
		{authorizer("{type: rbac, config: {allow: [a, null]}}"), "an empty role"},
		{authorizer("{type: cel}"), "expression is required"},
		{authorizer("{type: cel, config: {expression: '1 +'}}"), "line 1, column 4"},
		{authorizer("{type: cel, config: {expression: 'request.path'}}"), "string, not bool"},
		{authorizer(`{type: cel, config: {expression: 'request.pth == "/"'}}`), "there is no request.pth"},
		{authorizer("{type: composite, config: {allOf: []}}"), "at least one module"},
		{authorizer("{type: composite, config: {allOf: [{type: rbac}], anyOf: [{type: rbac}]}}"), "not both"},
		{authorizer("{name: a, type: composite, config: {anyOf: [{name: b, type: opa}]}}"), `authorizer "a": authorizer "b": type "opa"`},
		{authorizer(nested), "nest at most 16"},
	} {
		cfg, err := authtest.Parse(c.spec)
		if err == nil {
			_, err = authconfig.Compile(cfg)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %s, and no key", err, c.want)
		}
	}
	if _, err := authconfig.Compile(nil); err == nil {
		t.Error("nil compiled")
	}
}

func TestKeysForTheProxyAreCarried(t *testing.T) {
	engine := authtest.Engine(t, keys+anyone+"version: v1\ntenantId: acme\nwithBody: true\nmaxBodyBytes: 10\nrateLimit: {perTenant: {}, default: {}}")
	expect(t, engine, withKey("dev-key"), 200)
}

func TestChangingTheConfigAfterCompileChangesNothing(t *testing.T) {
	cfg, err := authtest.Parse(keys + `
hosts: [api.test]
rateLimit: {overrides: {a: {unlimited: true}}}
authorizers: [{type: rbac, config: {allow: [developers]}}]`)
	if err != nil {
		t.Fatal(err)
	}
	engine := authtest.Compile(t, cfg)
	cfg.Hosts[0] = "other.test"
	cfg.RateLimit.Overrides["a"] = authconfig.Bucket{RPS: 0.001}
	cfg.Authorizers[0].Config["allow"].([]any)[0] = "nobody"
	clear(cfg.Identifiers[0].Config["static"].(map[string]any))

	request := withKey("dev-key")
	request.Tenant = "a"
	expect(t, engine, request, 200)
	expect(t, engine, request, 200)
}
