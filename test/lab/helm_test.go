//go:build full

package lab_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

func TestHelmInstallsAChartThatNeedsThisVersion(t *testing.T) {
	t.Parallel()
	sh := harness.NewShell(t)
	sh.Run("kubectl agentlab up")
	harness.Must(t, os.MkdirAll(filepath.Join(sh.Dir, "chart", "templates"), 0o700))
	sh.Write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\nkubeVersion: '>=1.37.0'\n")
	sh.Write("chart/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-helm}\n")

	harness.Contains(t, sh.Try("helm install app ./chart --kube-context agentlab-dev -n default").Stderr, "forbidden")
	sh.Run("helm install app ./chart --kube-context agentlab-dev -n demo")
	sh.Run("kubectl -n demo get configmap from-helm")
}
