package labtest_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/pkg/labtest"
	"github.com/agentlab/agentlab/test/harness"
)

func TestTheAuditLogHasReadsAndWritesButNoBodies(t *testing.T) {
	t.Parallel()
	sh, lab := harness.NewShell(t), labtest.Start(t, labtest.WithAuditLog())
	dev := "kubectl -n demo --context agentlab-dev --kubeconfig " + lab.Kubeconfig()
	sh.Run(dev + " create configmap a --from-literal=key=in-the-body")
	sh.Run(dev + " get configmap a")
	harness.Eventually(t, func() error {
		log, err := os.ReadFile(lab.AuditLog())
		if strings.Contains(string(log), "in-the-body") {
			t.Fatal("the log has a body")
		}
		for _, verb := range []string{"create", "get"} {
			if !regexp.MustCompile(`configmaps.*"verb":"` + verb + `","user":{"username":"oidc:dev@lab.local"`).Match(log) {
				return errors.Join(err, errors.New("dev's "+verb+" is not in the log"))
			}
		}
		return nil
	})
}
