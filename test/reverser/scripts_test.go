package reverser_test

import (
	"os"
	"testing"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentlab/agentlab/pkg/labtest"
	"github.com/agentlab/agentlab/test/harness"
)

func TestScripts(t *testing.T) { runScripts(t, "testdata/scripts") }

func runScripts(t *testing.T, dir string) {
	lab := labtest.Start(t)
	harness.Scripts(t, dir, harness.Commands{
		// tenant makes a namespace, $NS, the current one, and some age key pairs.
		"tenant": func(ts *testscript.TestScript, _ bool, _ []string) {
			namespace, kubeconfig := newNamespaceName(), ts.MkAbs(".kubeconfig")
			ts.Check(os.WriteFile(kubeconfig, []byte(ts.ReadFile(lab.Kubeconfig())), 0o600))
			ts.Setenv("KUBECONFIG", kubeconfig)
			ts.Setenv("NS", namespace)
			ts.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			ts.Check(ts.Exec("kubectl", "create", "namespace", namespace))
			ts.Check(ts.Exec("kubectl", "config", "set-context", "--current", "--namespace", namespace))
			for _, n := range []string{"1", "2"} {
				key := newAgeKey(ts)
				ts.Setenv("AGE"+n, key.Recipient().String())
				ts.Setenv("PRIVATE"+n, key.String())
			}
			hybrid, err := age.GenerateHybridIdentity()
			ts.Check(err)
			ts.Setenv("AGE_HYBRID", hybrid.Recipient().String())
			ts.Setenv("PRIVATE_HYBRID", hybrid.String())
		},
		// fill FILE... replaces the variables in files.
		"fill": func(ts *testscript.TestScript, _ bool, args []string) {
			for _, name := range args {
				ts.Check(os.WriteFile(ts.MkAbs(name), []byte(os.Expand(ts.ReadFile(name), ts.Getenv)), 0o600))
			}
		},
		// commit DIR commits all of a work tree as somebody else.
		"commit": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(ts.Exec("git", "-c", "init.defaultBranch=main", "init", "--quiet", args[0]))
			ts.Check(ts.Exec("git", "-C", args[0], "add", "."))
			ts.Check(ts.Exec("git", "-C", args[0], "-c", "user.name=colleague", "-c", "user.email=colleague@example.com", "commit", "-m", "By hand"))
		},
	})
}
