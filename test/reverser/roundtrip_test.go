package reverser_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/pkg/labtest"
)

var manifests = flag.String("manifests", "testdata/types.yaml,testdata/objects.yaml", "the files, in order, that TestRoundTrip applies")

// serversOwn matches the fields in which two clusters differ unless a manifest
// sets them. It is written apart from the code under test, on purpose.
var serversOwn = regexp.MustCompile(`^/status/|^/metadata/(uid|resourceVersion|generation|creationTimestamp|managedFields)|` +
	`last-applied-configuration|/clusterIPs?|/nodePort$|/healthCheckNodePort$|controller-uid$|="kube-api-access-`)

func TestRoundTrip(t *testing.T) {
	first, second := newPerson(t, labtest.Start(t).Kubeconfig()), newPerson(t, labtest.Start(t).Kubeconfig())
	var files []string
	for name := range strings.SplitSeq(*manifests, ",") {
		file, _ := filepath.Abs(name)
		first.restore(file)
		files = append(files, file)
	}
	first.sync(0, "-A", "--repo=state")
	state := filepath.Join(first.home, "state")
	first.git("state", "-c", "core.protectNTFS=true", "-c", "core.protectHFS=true", "fsck", "--strict")
	first.omits(first.git("state", "ls-files"), "/system%3Acontroller", "kube-root-ca", "flowschemas", "apiservices/v1.", "namespaces/default", "services/kubernetes")

	second.restore(filepath.Join(state, "_cluster"))
	second.restore(state)

	t.Run("the objects are the same", func(t *testing.T) {
		for _, file := range files {
			written := first.fieldsOf("create", "--dry-run=client", "--validate=false", "-f", file)
			before, after := first.fieldsOf("get", "-f", file), second.fieldsOf("get", "-f", file)
			if len(written) == 0 || len(before) != len(written) || len(after) != len(written) {
				t.Fatalf("%s has %d objects, the first cluster %d, the second %d", file, len(written), len(before), len(after))
			}
			for i := range written {
				for _, side := range []map[string]string{before[i], after[i]} {
					for path, value := range side {
						chosen := written[i][path] == before[i][path] && written[i][path] != ""
						allocated := !chosen && (serversOwn.MatchString(path) || serversOwn.MatchString("="+value))
						if before[i][path] != after[i][path] && !allocated {
							t.Errorf("%s %s: %s was %q and is %q", before[i]["/kind"], before[i]["/metadata/name"], path, before[i][path], after[i][path])
						}
					}
				}
			}
		}
	})

	t.Run("the mirror is the same bytes", func(t *testing.T) {
		p := newPerson(t, "")
		p.env = second.env
		p.sync(0, "-A", "--repo=state")
		p.git("state", "fetch", "--quiet", state)
		if diff := p.git("state", "diff", "FETCH_HEAD", "HEAD"); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("another cluster needs --force", func(t *testing.T) {
		a, b := newPerson(t, ""), newPerson(t, "")
		a.env, b.env = first.env, second.env
		bare := filepath.Join(a.home, "state.git")
		a.run("git", "clone", "--quiet", "--bare", state, bare)
		url := "file://" + bare
		// The record is found behind others' commits, whatever those claim of other paths.
		b.sync(0, "ns", "--repo="+url, "--path=second")
		for i := range 40 {
			tip := a.git(bare, "commit-tree", "-p", "HEAD", "-m", fmt.Sprint("Unrelated ", i), "HEAD^{tree}")
			a.git(bare, "update-ref", "HEAD", tip)
		}
		b.apply(configMap("only-here", "1"))
		for _, repo := range []string{url, bare, state} {
			b.says(b.sync(2, "-A", "--repo="+repo), "mirrors another cluster", "--force")
			a.says(a.sync(0, "-A", "--repo="+repo), "Nothing to commit")
		}
		b.says(b.sync(2, "-A", "--repo="+url, "--path=_cluster"), "mirrors another cluster")
		a.run("git", "clone", "--quiet", "--depth=1", url, "shallow")
		a.says(a.sync(2, "-A", "--repo=shallow"), "too shallow")

		b.says(b.sync(0, "-A", "--repo="+url, "--force", "--message=Moved\n\nReverser-Path: x"), "1 added")
		b.sync(0, "-A", "--repo="+url)
		a.says(a.sync(2, "-A", "--repo="+url), "mirrors another cluster")
	})
}

// restore applies a file or a folder, again if it was too early for its types
// or its service accounts.
func (p *person) restore(path string) {
	p.Helper()
	apply := []string{"kubectl", "apply", "--server-side", "--force-conflicts", "--recursive", "-f", path}
	for range 3 {
		if p.command(apply...).Run() == nil {
			return
		}
		p.run("kubectl", "wait", "--for=condition=Established", "--all", "crd")
	}
	p.run(apply...)
}

// fieldsOf returns each object that kubectl prints, as its values by path.
func (p *person) fieldsOf(args ...string) (objects []map[string]string) {
	p.Helper()
	decoder := json.NewDecoder(strings.NewReader(p.run(append([]string{"kubectl", "-o", "json"}, args...)...)))
	decoder.UseNumber()
	for decoder.More() {
		var printed map[string]any
		if err := decoder.Decode(&printed); err != nil {
			p.Fatal(err)
		}
		items, isList := printed["items"].([]any)
		if !isList {
			items = []any{printed}
		}
		for _, item := range items {
			fields := map[string]string{}
			flatten(item, "", fields)
			objects = append(objects, fields)
		}
	}
	return objects
}

func flatten(value any, path string, into map[string]string) {
	before := len(into)
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			flatten(child, path+"/"+key, into)
		}
	case []any:
		for i, child := range value {
			flatten(child, fmt.Sprint(path, "/", i), into)
		}
	}
	if len(into) == before {
		into[path] = fmt.Sprintf("%#v", value)
	}
}
