package identity_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

const clientSecret = "d0-not-write-me-down"

// mockGitHub stands in for the documented OAuth and REST endpoints, at the paths
// of GitHub Enterprise Server. The real service cannot be reached from a test.
func mockGitHub(t *testing.T, member *atomic.Bool) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login/oauth/authorize", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"code": {"the-code"}, "state": {r.FormValue("state")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("POST /login/oauth/access_token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("client_id") != "the-app" || r.FormValue("client_secret") != clientSecret || r.FormValue("code") != "the-code" {
			http.Error(w, "incorrect_client_credentials", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"the-token","token_type":"bearer"}`)
	})
	api := func(path string, answer func(http.ResponseWriter)) {
		mux.HandleFunc("GET /api/v3"+path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer the-token" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			answer(w)
		})
	}
	text := func(body string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) { fmt.Fprint(w, body) }
	}
	api("/user", text(`{"login":"tester","id":7}`))
	api("/user/emails", text(`[{"email":"tester@example.com","verified":true,"primary":true}]`))
	api("/user/teams", text(`[{"name":"Site Reliability","slug":"site-reliability","organization":{"login":"acme"}}]`))
	api("/orgs/acme/members/tester", func(w http.ResponseWriter) {
		if member.Load() {
			w.WriteHeader(http.StatusNoContent)
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	return server
}

func TestGitHubSignInNeedsItsSecretAndMembership(t *testing.T) {
	t.Parallel()
	var member atomic.Bool
	github := mockGitHub(t, &member)
	sh := harness.NewShell(t)
	root := sh.Write("github.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: github.Certificate().Raw})))
	sh.Write("agentlab.yaml", fmt.Sprintf("platform:\n  githubSignIn: {enabled: true, clientId: the-app, orgs: [acme], hostName: %q, rootCA: %q}", github.Listener.Addr(), root))
	harness.Contains(t, sh.Try("kubectl agentlab up").Stderr, "GitHub sign-in is off", "github-signin-client")

	sh.Run("kubectl -n dex create secret generic github-signin-client --from-literal=client-secret=" + clientSecret)
	address, finish := startLogin(t, sh, "kubectl agentlab login --no-browser")
	harness.Eventually(t, func() error {
		if !strings.Contains(open(t, sh, address).text, "/auth/github") {
			return errors.New("no GitHub button")
		}
		return nil
	})
	if text := open(t, sh, address, github.Certificate()).choose("github").text; strings.Contains(text, "You are signed in") {
		t.Fatal("somebody outside the organization signed in")
	}
	member.Store(true)
	harness.Contains(t, open(t, sh, address, github.Certificate()).choose("github").text, "You are signed in")
	_, err := finish()
	harness.Must(t, err)
	harness.Contains(t, sh.Run(whoAmI), "oidc:tester@example.com", "oidc:acme:site-reliability")

	// After a restart it is on again, and the secret is nowhere but in etcd.
	sh.Run("kubectl agentlab down")
	if result := sh.Try("kubectl agentlab up"); result.Code != 0 || strings.Contains(result.Stderr, "is off") {
		t.Errorf("%+v", result)
	}
	harness.Must(t, filepath.WalkDir(sh.Dir, func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), clientSecret) {
			t.Errorf("%s holds the client secret", path)
		}
		if err == nil && entry.Name() == "etcd" {
			return fs.SkipDir
		}
		return err
	}))
}
