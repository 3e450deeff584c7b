package spec_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/pkg/authconfig/spec"
)

func encode(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestASpecSurvivesARoundTrip(t *testing.T) {
	const text = `{"version":"v1","identifiers":[{"name":"a","type":"theirs","config":{"id":9007199254740993,"list":[1.5,null]}}],"authorizers":[],` +
		`"cache":{"ttl":"30s","backend":"valkey"},"rateLimit":{"perTenant":{"rps":0.5},"bucketIdleTTL":300000000000,"distributed":{"window":1}},"canary":{"weight":5}}`
	if got := encode(t, decode[spec.AuthConfig](t, text)); got != text {
		t.Errorf("got %s", got)
	}
	if err := json.Unmarshal([]byte(`{"hosts":["a"],"hosts":[]}`), new(spec.AuthConfig)); err == nil {
		t.Error("a repeated key was taken")
	}
}

func TestAProviderOverridesURLsAndAddsAudiences(t *testing.T) {
	const text = `{"identifiers":[{"name":"a","type":"jwt","config":{"audiences":["own","both"],"header":"X","idpRef":"lab","issuerUrl":"own"}}],"authorizers":null}`
	cfg := decode[spec.AuthConfig](t, text)
	resolved, err := cfg.WithProviders(func(name string) (*spec.IdentityProvider, error) {
		return &spec.IdentityProvider{IssuerURL: name, JWKSURL: "keys", Audiences: []string{"both", "theirs"}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := encode(t, resolved.Identifiers[0].Config); got != `{"audiences":["own","both","theirs"],"header":"X","issuerUrl":"lab","jwksUrl":"keys"}` {
		t.Errorf("got %s", got)
	}
	if encode(t, cfg) != text {
		t.Error("the original changed")
	}
	_, err = cfg.WithProviders(func(string) (*spec.IdentityProvider, error) { return nil, errors.New("none") })
	if err == nil || err.Error() != `identifier "a": idpRef "lab": none` {
		t.Errorf("got %v", err)
	}
}

func TestRedactHidesSecretsAndKeepsTheRest(t *testing.T) {
	const text = `{
		"identifiers": [
			{"type": "apikey", "config": {"headerName": "shown1", "static": {"s3cret1": "shown2", "s3cret2": {"subject": "shown3"}}}},
			{"type": "apikey", "config": {"hashed": {"entries": {"shown4": {"hash": "s3cret3"}}}}},
			{"type": "theirs", "config": {"clientSecret": "s3cret4", "keys": {"a": ["s3cret5"]}, "url": "https://u:s3cret6@shown5/x"}}],
		"response": [{"config": {"upstream": {"Authorization": "Bearer s3cret7", "X-Api-Key": "s3cret8", "X-Email": "shown6@lab"}}}],
		"cache": {"password": "s3cret9", "key": ["shown7"]},
		"rateLimit": {"distributed": {"password": 5353535353}}}`
	redactor := spec.NewRedactor()
	got := encode(t, redactor.Redact(decode[any](t, text)))
	if strings.Contains(got, "s3cret") || strings.Contains(got, "5353535353") || strings.Count(got, "shown") != 7 {
		t.Errorf("got %s", got)
	}
	if again := encode(t, redactor.Redact(decode[any](t, text))); again != got {
		t.Error("the same secrets got other placeholders")
	}
	if changed := encode(t, redactor.Redact(decode[any](t, strings.Replace(text, "s3cret1", "new", 1)))); changed == got {
		t.Error("a changed key does not show")
	}
	if other := encode(t, spec.NewRedactor().Redact(decode[any](t, text))); other == got {
		t.Error("placeholders can be computed from a guess")
	}
}
