//go:build bench

package lab_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentlab/agentlab/test/harness"
)

func command(sh *harness.Shell, line string) func() { return func() { sh.Run("kubectl " + line) } }

func TestChecks(t *testing.T) {
	sh := harness.NewShell(t)
	sh.Run("kubectl agentlab up --tenants")
	atMost(t, "tenants-test, right after up", timed(command(sh, "agentlab tenants-test")), time.Second)
	atMost(t, "tenants-test, nobody signed in", medianOf(5, command(sh, "agentlab logout"), command(sh, "agentlab tenants-test")), time.Second)
	show("tenants-test, tokens cached", medianOf(5, nil, command(sh, "agentlab tenants-test")))

	// Each check names another object, so that none shares its question.
	file := func(checks int) string {
		var text strings.Builder
		text.WriteString("expect:\n")
		for i := range checks / 2 {
			fmt.Fprintf(&text, "  - {user: %s, can: [get agents/a%d -n kagent], cannot: [delete secrets/s%[2]d -n org-b]}\n", []string{"dev", "viewer", "alice", "bob"}[i%4], i)
		}
		return "agentlab test -f " + sh.Write("access.yaml", text.String())
	}
	show("test, 50 checks", medianOf(5, nil, command(sh, file(50))))
	atMost(t, "test, 5,000 checks", medianOf(3, nil, command(sh, file(5000))), 5*time.Second)
	show("test, 50,000 checks", timed(command(sh, file(50000))))
}

func TestSignIn(t *testing.T) {
	sh := harness.NewShell(t)
	sh.Run("kubectl agentlab up")
	var certificate, person []time.Duration
	for range 101 {
		certificate = append(certificate, timed(command(sh, "--context agentlab -n demo get configmaps")))
		person = append(person, timed(command(sh, "--context agentlab-dev -n demo get configmaps")))
	}
	show("kubectl get, with the certificate", harness.Median(certificate))
	atMost(t, "  more through a person's context", harness.Median(person)-harness.Median(certificate), 30*time.Millisecond)

	show("token, cold", medianOf(11, command(sh, "agentlab logout"), command(sh, "agentlab token --as-user dev")))
	show("token, cached", medianOf(11, nil, command(sh, "agentlab token --as-user dev")))
	atMost(t, "rotate-keys", medianOf(11, nil, command(sh, "agentlab rotate-keys")), time.Second)
}

func TestReload(t *testing.T) {
	sh := harness.NewShell(t)
	sh.Run("kubectl agentlab up")
	round := 0
	users := func(count int, password func(int) string) func() {
		return func() {
			var text strings.Builder
			text.WriteString("users:\n")
			round++
			for i := range count {
				fmt.Fprintf(&text, "  - {email: u%d@lab.local, username: u%[1]d, password: %s, groups: [platform-admins, round-%d]}\n", i, password(i), round)
			}
			sh.Write("agentlab.yaml", text.String())
		}
	}
	shared, own := func(int) string { return "password" }, func(i int) string { return fmt.Sprint("secret-", i) }
	reload := command(sh, "agentlab reload")
	show("reload, 3 users", medianOf(5, users(3, shared), reload))
	show("reload, 500 users", medianOf(5, users(500, shared), reload))
	show("token, cached, 500 users", medianOf(11, nil, command(sh, "agentlab token --as-user u7")))
	show("reload, 500 new passwords to hash", medianOf(1, users(500, own), reload))
	show("reload, the same 500 passwords", medianOf(3, users(500, own), reload))
}
