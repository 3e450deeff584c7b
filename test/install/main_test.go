// Package install_test runs the installers, `init` and `status` as a user would.
package install_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/agentlab/agentlab/pkg/labtest"
	"github.com/agentlab/agentlab/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.Scripts(t, "testdata", nil)
}

// cluster is a shell whose kubeconfig has one cluster, in the context "other".
type cluster struct {
	*harness.Shell
	t *testing.T
}

// notALab returns a lab's API server as a cluster that no command knows for a lab.
func notALab(t *testing.T, sh *harness.Shell, kubeconfig string) cluster {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	harness.Must(t, err)
	context := config.Contexts[config.CurrentContext]
	context.Extensions, config.Clusters[context.Cluster].Extensions = nil, nil
	config.Contexts["other"], config.CurrentContext = context, "other"
	c := cluster{sh, t}
	harness.Must(t, clientcmd.WriteToFile(*config, filepath.Join(c.Dir, "kubeconfig")))
	c.Env = append(c.Env, "KUBECONFIG="+filepath.Join(c.Dir, "kubeconfig"))
	return c
}

// withoutNodes returns a cluster that is no lab, and runs no pods.
func withoutNodes(t *testing.T) cluster {
	return notALab(t, harness.NewShell(t), labtest.Start(t).Kubeconfig())
}

func (c cluster) apply(manifests string) {
	c.t.Helper()
	c.Run("kubectl apply -f", c.Write("manifests.yaml", manifests))
}

// says runs a command line that must end with code, and print each of the parts.
func (c cluster) says(code int, line string, parts ...string) string {
	c.t.Helper()
	result := c.Try(line)
	if result.Code != code {
		c.t.Fatalf("%s: exit code %d, want %d\n%s%s", line, result.Code, code, result.Stdout, result.Stderr)
	}
	harness.Contains(c.t, result.Stdout+result.Stderr, parts...)
	return result.Stdout + result.Stderr
}

// soonSays repeats a command line until it prints each of the parts.
func (c cluster) soonSays(line string, parts ...string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		result := c.Try(line)
		for _, part := range parts {
			if !strings.Contains(result.Stdout+result.Stderr, part) {
				return fmt.Errorf("%s does not say %q:\n%s%s", line, part, result.Stdout, result.Stderr)
			}
		}
		return nil
	})
}

// controllerCan checks the answer to `kubectl auth can-i` for the reverser's ServiceAccount.
func (c cluster) controllerCan(want, question string) {
	c.t.Helper()
	c.soonSays("kubectl auth can-i --as system:serviceaccount:gitops-reverser:gitops-reverser "+question, want+"\n")
}

// account returns the credentials of a ServiceAccount in agentlab-system.
func (c cluster) account(name string) *rest.Config {
	admin, err := clientcmd.BuildConfigFromFlags("", filepath.Join(c.Dir, "kubeconfig"))
	harness.Must(c.t, err)
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = c.Run("kubectl create token -n agentlab-system " + name)
	return config
}

// keyPolicy is an AuthConfig that lets the API key "key" pass.
func keyPolicy(namespace, name, version string) string {
	return fmt.Sprintf(`---
{apiVersion: lightweightauth.io/v1alpha1, kind: AuthConfig, metadata: {namespace: %s, name: %s}, spec: {version: %s,
  identifiers: [{type: apikey, config: {static: {key: bot}}}], authorizers: [{type: cel, config: {expression: "true"}}]}}`, namespace, name, version)
}
