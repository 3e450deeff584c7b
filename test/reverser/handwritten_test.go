package reverser_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/pkg/labtest"
)

func TestHandwrittenManifestsGetOnlyWhatChanged(t *testing.T) {
	p := newPerson(t, labtest.Start(t).Kubeconfig())
	written := p.read(must(filepath.Abs("testdata/handwritten.yaml")))
	file := p.write("state/all.yaml", written)
	p.git("state", "init")
	p.git("state", "add", ".")
	p.git("state", "commit", "--message=By hand")
	p.run("kubectl", "apply", "-f", file)
	p.sync(0, "-A", "--repo=state")
	if diff := p.git("state", "diff", "HEAD~", "--", "all.yaml"); diff != "" {
		t.Fatalf("manifests that were just applied were edited:\n%s", diff)
	}

	// Each of these leaves a value that is the default elsewhere, but not here.
	p.run("kubectl", "set", "image", "deployment/web", "web=example.com/web:latest", "first=first:1")
	p.run("kubectl", "patch", "service", "db", "--type=json", "-p", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 5433}]`)
	p.run("kubectl", "patch", "networkpolicy", "web", "--type=merge", "-p", `{"spec": {"egress": null}}`)
	p.run("kubectl", "patch", "statefulset", "db", "-p", `{"spec": {"replicas": 0, "updateStrategy": {"rollingUpdate": {"partition": 1}}}}`)
	p.run("kubectl", "patch", "daemonset", "agent", "-p", `{"spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}}}`)
	p.run("kubectl", "patch", "cronjob", "nightly", "-p", `{"spec": {"jobTemplate": {"spec": {"completions": 1}}}}`)
	p.run("kubectl", "patch", "job", "once", "-p", `{"spec": {"parallelism": 2}}`)
	p.says(p.sync(0, "-A", "--repo=state"), "0 added, 7 changed")
	p.says(p.sync(0, "-A", "--repo=state"), "Nothing to commit")
	p.says(p.read(file), "cpu: 0.5, memory: 1024Mi", "hostNetwork: false")
	p.omits(p.read(file), "terminationMessagePath", "dnsPolicy")

	// Nothing that was left out is lost: another cluster comes out the same.
	q := newPerson(t, labtest.Start(t).Kubeconfig())
	q.run("kubectl", "apply", "-f", file)
	for _, each := range []*person{p, q} {
		each.sync(0, "-A", "--exclude=secrets", "--repo=whole")
	}
	q.git("whole", "fetch", "--quiet", filepath.Join(p.home, "whole"))
	if diff := q.git("whole", "diff", "FETCH_HEAD", "HEAD"); strings.TrimSpace(diff) != "" {
		t.Error(diff)
	}
}
