//go:build bench

// Package platform_test measures the platform add-on against its targets.
package platform_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentlab/agentlab/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// samples collects the times of one kind of work.
type samples []time.Duration

func (s *samples) time(work func()) {
	start := time.Now()
	work()
	*s = append(*s, time.Since(start))
}

func (s samples) median() time.Duration { return harness.Median(s) }

// report prints the median, and fails if there is a target and it is missed.
func (s samples) report(t *testing.T, what string, target time.Duration) {
	t.Helper()
	fmt.Printf("%-66s %8.1f ms\n", what, s.median().Seconds()*1000)
	if target > 0 && s.median() > target {
		t.Errorf("%s missed its target of %s", what, target)
	}
}

// organizations writes the manifests of so many more tenants. Each has a binding
// for a group of its own, and what each says of the namespace %[1]s.
func organizations(t *testing.T, count int, each string) (path string) {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {giantswarm.io/organization: %[1]s}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: users, namespace: %[1]s}
roleRef: {kind: ClusterRole, name: "agent-platform:user"}
subjects: [{kind: Group, name: "oidc:%[1]s"}]
---
`+each+"\n", fmt.Sprint("org-", i))
	}
	return harness.NewShell(t).Write("organizations.yaml", text.String())
}
