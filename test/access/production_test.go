package access_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/agentlab/agentlab/pkg/labtest"
	"github.com/agentlab/agentlab/test/harness"
)

// kubeconfigFor has the context prod, which no lab owns.
func kubeconfigFor(sh *harness.Shell, cluster, user string) {
	sh.Env = append(sh.Env, "KUBECONFIG="+sh.Write("kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config,
clusters: [{name: prod, cluster: %s}], users: [{name: prod, user: %s}], contexts: [{name: prod, context: {cluster: prod, user: prod}}]}`, cluster, user)))
}

// A proxy in front of a real API server sees each request, and plays a busy server.
func TestAnotherClusterIsOnlyReadAndMayBeBusy(t *testing.T) {
	t.Parallel()
	config := labtest.Start(t, labtest.WithTenants()).Config()
	address, err := url.Parse(config.Host)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, err = rest.TransportFor(config)
	harness.Must(t, err)
	var reviews, turnedAway atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
		case r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "reviews"):
			t.Errorf("%s %s", r.Method, r.URL)
		case reviews.Add(1)%7 == 0:
			turnedAway.Add(1)
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()

	sh := harness.NewShell(t)
	kubeconfigFor(sh, "{server: "+fmt.Sprintf("%q", front.URL)+"}", "{}")
	sh.Write("access.yaml", sh.Run("kubectl agentlab access snapshot --context prod"))
	for line, want := range map[string]string{
		"test -f access.yaml":                                                     " 0 failed",
		"tenants-test --discover":                                                 " 0 failed",
		"access who-can list agents -n org-a":                                     "Group oidc:tenant-a ",
		"access why --as-group oidc:tenant-a get agents -n org-a":                 "-> RoleBinding/agent-platform:user in org-a",
		"access matrix --as-user somebody -n kagent":                              "sessions.api.kagent.dev",
		"access matrix agents":                                                    "group:oidc:tenant-b",
		"access diff --apply " + harness.Root() + "/examples/access/auditor.yaml": "Nobody's access would change",
	} {
		harness.Contains(t, sh.Run("kubectl agentlab "+line+" --context prod"), want)
	}
	if turnedAway.Load() < 10 {
		t.Errorf("only %d requests met a 429", turnedAway.Load())
	}
}
