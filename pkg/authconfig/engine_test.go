package authconfig_test

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

func TestWithNoConfigurationNothingIsAllowed(t *testing.T) {
	var holder authconfig.Holder
	expect(t, &holder, withKey("dev-key"), 503)
	holder.Swap(authtest.Engine(t, keys+anyone))
	expect(t, &holder, withKey("dev-key"), 200)
	holder.Swap(nil)
	expect(t, &holder, withKey("dev-key"), 503)
	expect(t, new(authconfig.Engine), withKey("dev-key"), 401)
	if (authconfig.Decision{}).Allowed() {
		t.Error("the zero Decision allows")
	}
}

func TestASwapDropsNoRequestAndMixesNoEngines(t *testing.T) {
	var engines []*authconfig.Engine
	for _, name := range []string{"one", "two"} {
		engines = append(engines, authtest.Engine(t, fmt.Sprintf(`
identifiers: [{name: %[1]s, type: apikey, config: {static: {key: %[1]s}}}]
authorizers: [{type: cel, config: {expression: 'identity.subject == "%[1]s"'}}]
response: [{type: header-add, config: {upstream: {X-Engine: %[1]s}}}]`, name)))
	}
	var holder authconfig.Holder
	holder.Swap(engines[0])
	var callers sync.WaitGroup
	var busy atomic.Int32
	busy.Store(4)
	for range 4 {
		callers.Go(func() {
			defer busy.Add(-1)
			for seen, n := map[string]bool{}, 0; len(seen) < 2 || n < 2000; n++ {
				decision := holder.Decide(t.Context(), withKey("key"))
				if !decision.Allowed() || decision.UpstreamHeaders["X-Engine"] != decision.Identity.Subject {
					t.Errorf("got %+v", decision)
					return
				}
				seen[decision.Identity.Subject] = true
			}
		})
	}
	for i := 0; busy.Load() > 0; i++ {
		holder.Swap(engines[i%2])
	}
	callers.Wait()
}

func TestHostsAreEnforced(t *testing.T) {
	engine := authtest.Engine(t, keys+anyone+`hosts: [API.test, "admin.test:8443", "*.apps.test", "[::1]"]`)
	for host, status := range map[string]int{
		"api.test": 200, "Api.Test.:443": 200, "admin.test:8443": 200, "a.apps.test": 200, "a.b.apps.test:80": 200, "[0::1]:80": 200,
		"": 403, "other.test": 403, "x.api.test": 403, "api.test.evil.test": 403, "admin.test": 403, "admin.test:443": 403,
		"apps.test": 403, "xapps.test": 403,
		".apps.test": 400, "api.test/x": 400, "a@api.test": 400, "api.test:x": 400, "api.test,evil.test": 400, "\u212aapi.test": 400,
	} {
		request := withKey("dev-key")
		request.Host = host
		expect(t, engine, request, status)
	}
	expect(t, authtest.Engine(t, keys+anyone+`hosts: ["*"]`), withKey("dev-key"), 200)
}

func TestNoSpellingOfAPathGetsPastARule(t *testing.T) {
	engine := authtest.Engine(t, keys+`authorizers: [{type: cel, config: {expression: '!request.path.startsWith("/admin") || request.path.endsWith(".css")'}}]`)
	for target, status := range map[string]int{
		"": 200, "/": 200, "/public?next=/../admin": 200, "/admin/a.css": 200, "/a..b/.well-known": 200,
		"/admin": 403, "//admin": 403, "/%61dmin": 403, "/%2Fadmin": 403, "/admin?x=.css": 403,
		"/x/../admin": 400, "/x/%2e%2E/admin": 400, "/x/..;/admin": 400, `/x\..\admin`: 400, "/./admin": 400,
		"admin": 400, "/admin#.css": 400, "/admin%00.css": 400, "/%zz": 400, "http://api.test/admin": 400,
	} {
		request := withKey("dev-key")
		request.Path = target
		expect(t, engine, request, status)
	}

	rapid.Check(t, func(r *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"/", "//", ".", "..", "%2e", "%2f", "admin", "%61dmin", "x", "?", ";"})).Draw(r, "pieces")
		request := withKey("dev-key")
		request.Path = "/" + strings.Join(pieces, "")
		escaped, _, _ := strings.Cut(request.Path, "?")
		decoded, _ := url.PathUnescape(escaped)
		if strings.HasPrefix(path.Clean(decoded), "/admin") && engine.Decide(t.Context(), request).Allowed() {
			r.Fatalf("%s was allowed", request.Path)
		}
	})
}

func TestAPathMustPassHoweverABackendReadsIt(t *testing.T) {
	for rule, targets := range map[string]map[string]int{
		`!request.path.startsWith("/admin/") || request.path.endsWith(".css")`: {
			"/shop;session=1/cart": 200, `/shop\cart`: 200, "/admin/a.css": 200,
			"/;x/admin/users": 403, "/admin;x/users": 403, "/admin%3Bx/users": 403, "/admin;x%2Fy/users": 403,
			"/admin/users;.css": 403, `/\admin/users`: 403, "/admin%5Cusers": 403,
		},
		`request.path.startsWith("/teams/a/")`: {
			"/teams/a/group%2Fproject": 200, "/teams/a%2Fb/secrets": 403, "/teams/a%2fb/secrets": 403, `/teams/a\b/secrets`: 403,
		},
	} {
		engine := authtest.Engine(t, keys+`authorizers: [{type: cel, config: {expression: '`+rule+`'}}]`)
		for target, status := range targets {
			request := withKey("dev-key")
			request.Path = target
			expect(t, engine, request, status)
		}
	}
}

func TestFirstMatchTriesTheNextIdentifierOnlyForAnAbsentCredential(t *testing.T) {
	two := keys + "- {name: second, type: apikey, config: {headerName: X-Second, static: {other: {subject: bot, roles: [bots]}}}}" + anyone
	request := func(headers authconfig.Headers) *authconfig.Request { return &authconfig.Request{Headers: headers} }
	both := request(authconfig.Headers{"x-api-key": "dev-key", "x-second": "other"})

	first := authtest.Engine(t, two)
	if got := expect(t, first, request(authconfig.Headers{"x-second": "other"}), 200).Identity; got.Subject != "bot" || got.Source != "second" {
		t.Errorf("got %+v", got)
	}
	expect(t, first, request(authconfig.Headers{"x-api-key": "wrong", "x-second": "other"}), 401)
	expect(t, first, request(nil), 401)

	all := authtest.Engine(t, two+"identifierMode: allMust")
	expect(t, all, withKey("dev-key"), 401)
	if got := expect(t, all, both, 200).Identity; got.Subject != "dev" || !slices.Equal(got.Claims["roles"].([]string), []string{"bots"}) {
		t.Errorf("want the first subject and the later claims, got %+v", got)
	}
}

func TestTwoCredentialsInOneHeaderAreOneBadOne(t *testing.T) {
	engine := authtest.Engine(t, keys+anyone)
	expect(t, engine, &authconfig.Request{Headers: authconfig.HeadersFrom(map[string][]string{"X-Api-Key": {"dev-key"}})}, 200)
	expect(t, engine, &authconfig.Request{Headers: authconfig.HeadersFrom(map[string][]string{"X-Api-Key": {"dev-key", "viewer-key"}})}, 401)
}

func TestShadowModeAllowsAllUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := authtest.Engine(t, keys+`
authorizers: [{type: rbac, config: {allow: [developers]}}]
response: [{type: header-add, config: {subjectHeader: X-User}}]
mode: shadow
shadowExpiry: "`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"`)
		if got := expect(t, engine, withKey("dev-key"), 200); got.ShadowStatus != 0 || got.UpstreamHeaders["X-User"] != "dev" {
			t.Errorf("got %+v", got)
		}
		for key, would := range map[string]int{"viewer-key": 403, "wrong": 401} {
			got := expect(t, engine, withKey(key), 200)
			if got.ShadowStatus != would || got.Identity != nil || !maps.Equal(got.UpstreamHeaders, map[string]string{"X-User": ""}) {
				t.Errorf("want a client's own X-User removed, and %d noted; got %+v", would, got)
			}
		}
		time.Sleep(time.Hour)
		expect(t, engine, withKey("viewer-key"), 403)
		expect(t, engine, withKey("dev-key"), 200)
	})
}

func TestMutatorsRunInOrderOnAllow(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	cfg := issuer.Policy("developers")
	more, err := authtest.Parse(`
response:
- type: header-add
  config:
    subjectHeader: x-user
    upstream: {X-Who: "${sub} <${claim:email}> ${claim:none} ${other} ${", X-Groups: "${claim:groups}", X-Id: "${claim:id}", X-Gone: a}
    response: {X-Name: "${claim:name}"}
- {type: header-remove, config: {upstream: [x-gone, Authorization]}}
- {type: header-passthrough, config: {headers: [X-Trace, X-Absent]}}`)
	if err != nil {
		t.Fatal(err)
	}
	cfg.Response = more.Response
	engine := authtest.Compile(t, cfg)

	request := withToken(issuer.Token(authtest.Claims{"groups": []string{"developers", "ops"}, "id": 9007199254740993, "name": "${sub}"}))
	request.Headers["x-trace"] = "7"
	got := expect(t, engine, request, 200)
	want := map[string]string{
		"X-User": "dev", "X-Who": "dev <dev@lab.local> ${claim:none} ${other} ${", "X-Groups": "developers,ops",
		"X-Id": "9007199254740993", "X-Gone": "", "Authorization": "", "X-Trace": "7",
	}
	if !maps.Equal(got.UpstreamHeaders, want) || !maps.Equal(got.ResponseHeaders, map[string]string{"X-Name": "${sub}"}) {
		t.Errorf("got %q and %q", got.UpstreamHeaders, got.ResponseHeaders)
	}

	for status, claims := range map[int]authtest.Claims{403: {"groups": "viewers"}, 500: {"email": "a\r\nX-Admin: true"}} {
		if got := expect(t, engine, withToken(issuer.Token(claims)), status); got.UpstreamHeaders != nil {
			t.Errorf("a refusal has the headers %q", got.UpstreamHeaders)
		}
	}
}

func TestExplainListsEachStep(t *testing.T) {
	engine := authtest.Engine(t, `
identifiers: [{name: certs, type: mtls}, {name: keys, type: apikey, config: {static: {key: dev}}}]
authorizers:
- name: either
  type: composite
  config: {anyOf: [{name: admins, type: rbac, config: {allow: [admin]}}, {name: reads, type: cel, config: {expression: 'request.method == "GET"'}}]}`)
	want := []authconfig.Step{
		{Name: `identifier "certs"`, Outcome: authconfig.Skipped, Detail: "the request has no credential of this kind"},
		{Name: `identifier "keys"`, Outcome: authconfig.Passed, Detail: `the subject is "dev"`},
		{Name: `authorizer "either"`, Outcome: authconfig.Passed},
		{Depth: 1, Name: `authorizer "admins"`, Outcome: authconfig.Failed, Detail: `the claim "roles" holds no role`},
		{Depth: 1, Name: `authorizer "reads"`, Outcome: authconfig.Passed},
	}
	if got := engine.Explain(t.Context(), withKey("key")); !got.Allowed() || !slices.Equal(got.Steps, want) {
		t.Errorf("got %+v", got)
	}
}
