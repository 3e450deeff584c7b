// Package authors_test follows people's edits, through the API server's audit
// events and the controller, to the authors of commits on a real Git server.
package authors_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentlab/agentlab/test/harness"
	"github.com/agentlab/agentlab/test/reverser/gitserver"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) {
	harness.Scripts(t, "testdata/scripts", harness.Commands{"gitserver": gitserver.Command(t), "deliver": deliver})
}

// deliver is `deliver CODE PATH TOKEN REPOSITORY`: GitLab's notice of a push, to the receiver in the last stdout.
func deliver(ts *testscript.TestScript, _ bool, args []string) {
	address := regexp.MustCompile(`(?m)^reverser-receiver +(\S+)`).FindStringSubmatch(ts.ReadFile("stdout"))
	if address == nil {
		ts.Fatalf("no receiver is printed")
	}
	body := fmt.Sprintf(`{"ref":"refs/heads/main","project":{"git_http_url":%q}}`, args[3])
	request, err := http.NewRequest(http.MethodPost, "http://"+address[1]+args[1], strings.NewReader(body))
	ts.Check(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Gitlab-Token", args[2])
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	if fmt.Sprint(response.StatusCode) != args[0] {
		ts.Fatalf("got %s, want %s", response.Status, args[0])
	}
}
