package authconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

func celSpec(expressions ...string) string {
	spec := keys + "authorizers:\n"
	for _, expression := range expressions {
		spec += fmt.Sprintf("- {type: cel, config: {expression: %q}}\n", expression)
	}
	return spec
}

// grown applies step, in which the value so far is "a", n times. It gives a list of the one result.
func grown(start, step string, n int) string {
	return "[" + start + "]" + strings.Repeat(".map(a, "+step+")", n)
}

// repeated evaluates body n³ times.
func repeated(body string, n int) string {
	list := "[0" + strings.Repeat(",0", n-1) + "]"
	return fmt.Sprintf("%[1]s.all(i, %[1]s.all(j, %[1]s.all(k, %s)))", list, body)
}

func TestCELPaysForWorkBeforeItIsDone(t *testing.T) {
	text := func(doublings int) string { return grown(`"a"`, "a + a", doublings) }
	for name, expression := range map[string]func(n int) string{
		"compare lists":     func(n int) string { return grown("1", "[a, a]", n) + ".all(v, v == v)" },
		"compare maps":      func(n int) string { return grown("1", "{1: a, 2: a}", n) + ".all(v, !(v != v))" },
		"compare optionals": func(n int) string { return grown("1", "optional.of([a, a])", n) + ".all(v, v in [v])" },
		"print":             func(n int) string { return grown("1", "[a, a]", n) + `.all(v, "%s".format([v]) != "")` },
		"print in an error": func(n int) string { return grown("1", "[a, a]", n) + ".all(v, size([?dyn(v)]) == 0 || true)" },
		"convert": func(n int) string {
			return grown("1", "[a, a]", n) + ".all(v, size(google.protobuf.ListValue{values: v}) == 2)"
		},
		"add lists":          func(n int) string { return grown("[1]", "a + a", n) + ".all(v, !(2 in v))" },
		"add untyped text":   func(n int) string { return grown(`dyn("a")`, "dyn(a + a)", n) + `.all(v, v != "")` },
		"loop without calls": func(n int) string { return grown("[1]", "a + a", n) + ".all(v, v.filter(x, false) == [])" },
		"loop in a loop":     func(n int) string { return repeated("true", n*n) },
		"replace":            func(n int) string { return text(n/3+3) + `.all(s, s.replace("", s) != "")` },
		"join":               func(n int) string { return text(n/3+3) + `.all(s, s.split("").join(s) != "")` },
		"indexOf":            func(n int) string { return text(n/3+5) + `.all(s, (s + s).indexOf(s + "b") < 0)` },
		"lastIndexOf":        func(n int) string { return text(n/3+5) + `.all(s, (s + s).lastIndexOf(s + "b") < 0)` },
		"measure text":       func(n int) string { return text(n/3+3) + ".all(s, " + repeated("size(s) > 0", n/3+1) + ")" },
		"match":              func(n int) string { return text(n/3+1) + `.all(s, !s.matches("[ab]{1000}c"))` },
		"compile a pattern": func(n int) string {
			return grown(`"a{1000}"`, "a + a", n/4) + `.all(p, !"".matches(p))`
		},
		"fold a pattern's case": func(n int) string {
			return grown(`r"(?i)[B-\x{1e900}]"`, "a + a", n/4) + `.all(p, !"".matches(p))`
		},
		"load a time zone": func(n int) string { return repeated(`timestamp(0).getHours("Mars/Tharsis") == 0 || true`, n/3+1) },
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, authtest.Engine(t, celSpec(expression(2))), withKey("dev-key"), 200)
			got := expect(t, authtest.Engine(t, celSpec(expression(40))), withKey("dev-key"), 503)
			if !strings.Contains(got.Reason, "cost limit") {
				t.Errorf("the reason is %.200q", got.Reason)
			}
		})
	}
}

// cel-go binds optMap's variable to a list that + changes in place, if it is empty.
func TestCELCannotPutAListInsideItself(t *testing.T) {
	expect(t, authtest.Engine(t, celSpec(`optional.of(dyn([])).optMap(a, size(a + [a]) == 1 && a == a && size(a) == 0).value()`)), withKey("dev-key"), 200)
}

func TestAPolicysExpressionsShareOneCostLimit(t *testing.T) {
	costly := repeated("true", 12)
	engine := authtest.Engine(t, celSpec(costly))
	for range 100 {
		expect(t, engine, withKey("dev-key"), 200)
	}
	expect(t, authtest.Engine(t, celSpec(times(100, costly)...)), withKey("dev-key"), 503)
}

func TestLargeOrdinaryPoliciesAreWithinTheCostLimit(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	var groups, others, routes []string
	for i := range 1000 {
		groups, others = append(groups, fmt.Sprint("team-", i)), append(others, fmt.Sprintf(`"other-%d"`, i))
		routes = append(routes, fmt.Sprintf(`!request.path.matches("^/api/v1/route-%d/[a-z]+$") && !request.path.startsWith("/%[1]d/")`, i))
	}
	cfg, err := authtest.Parse(celSpec(append(routes,
		"!identity.claims.groups.exists(g, g in ["+strings.Join(others, ",")+"])",
		`identity.claims.groups.filter(g, g.matches("^team-[0-9]+$")).map(g, g.upperAscii()).size() == 1000`,
		`identity.claims.groups.all(g, size(identity.claims.groups) > 1 && "sub" in identity.claims)`,
	)...))
	if err != nil {
		t.Fatal(err)
	}
	cfg.Identifiers = issuer.Policy().Identifiers
	request := withToken(issuer.Token(authtest.Claims{"groups": groups}))
	request.Path = "/files/" + strings.Repeat("x", 4000)
	expect(t, authtest.Compile(t, cfg), request, 200)
}

func TestOrdinaryPatternsCanGoThroughAllOfATokensGroups(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	var groups, teams, patterns []string
	for i := range 200 {
		groups = append(groups, fmt.Sprintf("CN=team-%d-developers,OU=Security Groups,OU=Engineering,DC=corp,DC=example,DC=com", i))
	}
	for i := range 20 {
		teams, patterns = append(teams, fmt.Sprintf("platform-admins-%d", i)), append(patterns, fmt.Sprintf(`"^CN=ops-%d-[a-z]+,OU=.*$"`, i))
	}
	request := withToken(issuer.Token(authtest.Claims{"groups": groups}))
	for name, test := range map[string]string{
		"counted repeats":  `g.matches("^CN=[a-z0-9-]{1,64},OU=.{1,255}$")`,
		"alternatives":     `!g.matches("CN=(` + strings.Join(teams, "|") + `),")`,
		"a list of them":   `![` + strings.Join(patterns, ",") + `].exists(p, g.matches(p))`,
		"one that's built": `!g.matches("^CN=" + request.method + "-[a-z0-9-]{1,253},")`,
	} {
		t.Run(name, func(t *testing.T) {
			for expression, status := range map[string]int{test: 200, "!(" + test + ")": 403} {
				cfg, err := authtest.Parse(celSpec("identity.claims.groups.all(g, " + expression + ")"))
				if err != nil {
					t.Fatal(err)
				}
				cfg.Identifiers = issuer.Policy().Identifiers
				expect(t, authtest.Compile(t, cfg), request, status)
			}
		})
	}
}

func TestCELTypesCannotGrowWithoutEnd(t *testing.T) {
	for _, expression := range []string{
		grown("1", "{a: a}", 40) + ".size() == 1",
		grown("1", strings.Repeat("[", 30)+"a"+strings.Repeat("]", 30), 30) + ".size() == 1",
		"[].all(v, " + grown("v", "{a: a}", 40) + " == [])",
	} {
		authtest.Engine(t, celSpec("true || "+expression))
	}
}

func TestCompilingCELHasACostLimit(t *testing.T) {
	for name, expressions := range map[string]func(n int) []string{
		"copies of a macro's target": func(n int) []string {
			return []string{"optional.of(1)" + strings.Repeat(".optMap(a, a).optFlatMap(a, optional.of(a))", n) + ".hasValue()"}
		},
		"calls":         func(n int) []string { return []string{strings.Repeat("[]==[]&&", 300*n) + "true"} },
		"one pattern":   func(n int) []string { return []string{`"".matches("` + strings.Repeat("a{1000}", n*n) + `")`} },
		"many patterns": func(n int) []string { return times(n, `"".matches("`+strings.Repeat("a{1000}", 50)+`")`) },
	} {
		t.Run(name, func(t *testing.T) {
			authtest.Engine(t, celSpec(expressions(1)...))
			cfg, err := authtest.Parse(celSpec(expressions(40)...))
			if err == nil {
				_, err = authconfig.Compile(cfg)
			}
			if err == nil || !strings.Contains(err.Error(), "cost limit") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func times(n int, expression string) []string { return slices.Repeat([]string{expression}, n) }

func BenchmarkCEL(b *testing.B) {
	request := withKey("dev-key")
	request.Path = "/api/v1/teams/dev/orders"
	for _, c := range []struct{ name, expression string }{
		{"compare", `request.method == "GET" && request.path.startsWith("/api/")`},
		{"member", `"developers" in identity.claims.roles && request.method in ["GET", "HEAD"]`},
		{"loop", `request.path.split("/").exists(part, part == identity.subject)`},
		{"map", `identity.claims.roles.map(r, "role:" + r) == ["role:developers"]`},
		{"pattern", `request.path.matches("^/api/v[0-9]+/teams/[a-z]+/")`},
		{"built pattern", `request.path.matches("/teams/" + identity.subject + "/")`},
	} {
		b.Run(c.name, func(b *testing.B) {
			engine := authtest.Engine(b, celSpec(c.expression))
			b.ReportAllocs()
			for b.Loop() {
				if got := engine.Decide(b.Context(), request); !got.Allowed() {
					b.Fatal(got.Reason)
				}
			}
		})
	}
}
