package authconfig_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/agentlab/agentlab/pkg/authconfig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// keys knows dev and viewer. anyone allows whoever is identified.
const (
	keys = `
identifiers:
- name: keys
  type: apikey
  config: {static: {dev-key: {subject: dev, roles: [developers]}, viewer-key: viewer}}
`
	anyone = `
authorizers: [{name: anyone, type: cel, config: {expression: "true"}}]
`
)

func withKey(key string) *authconfig.Request {
	return &authconfig.Request{Method: "GET", Host: "api.test", Path: "/", Headers: authconfig.Headers{"x-api-key": key}}
}

func withToken(token string) *authconfig.Request {
	return &authconfig.Request{Headers: authconfig.Headers{"authorization": "Bearer " + token}}
}

func expect(t *testing.T, decider authconfig.Decider, request *authconfig.Request, status int) authconfig.Decision {
	t.Helper()
	decision := decider.Decide(t.Context(), request)
	if decision.Status != status {
		t.Errorf("%s %q for tenant %.20q with %.60q got %d (%s), want %d", request.Host, request.Path, request.Tenant, request.Headers, decision.Status, decision.Reason, status)
	}
	return decision
}
