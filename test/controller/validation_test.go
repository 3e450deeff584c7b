package controller_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentlab/agentlab/pkg/reverser/api"
)

func refusesBadInput(x *tenant) {
	// Nothing is stored, so the controller reaches for none of these servers.
	dry := *x
	dry.cluster = &cluster{admin: client.NewDryRunClient(x.admin)}
	consumers := func(text string) string { return `{allowedGitTargets: [{consumerNamespaces: ` + text + `}]}` }
	pattern := func(text string) string {
		return `{allowedGitBranches: [{consumerNamespaces: {from: All}, branchPatterns: ["` + text + `"]}]}`
	}
	const clusterRule = `{kind: ClusterWatchRule, metadata: {name: a}, spec: {gitTargetRef: {name: a, namespace: a}, rules: [{resources: [nodes]}]}}`
	for _, c := range []struct{ manifest, spec, says string }{
		{gitProvider, `{url: "git@git.invalid:org/state.git"}`, ""},
		{gitProvider, `{url: "git@git.invalid:/srv/state.git"}`, ""},
		{gitProvider, `{url: "ssh://git@[::1]:2222/state.git"}`, ""},
		{gitProvider, `{url: "https://org@git.invalid:8443/org/_git/state"}`, ""},
		{gitProvider, `{url: /srv/state.git}`, "never a local path"},
		{gitProvider, `{url: ../state.git}`, "never a local path"},
		{gitProvider, `{url: "file:///srv/state.git"}`, "never a local path"},
		{gitProvider, `{url: "FILE:/srv/state.git"}`, "never a local path"},
		{gitProvider, `{url: "C:/state.git"}`, "never a local path"},
		{gitProvider, `{url: "ext::true"}`, "never a local path"},
		{gitProvider, `{url: "git://git.invalid/state.git"}`, "must look like"},
		{gitProvider, `{url: "https://me:hunter2@git.invalid/state.git"}`, "must not hold a password"},
		{gitProvider, `{secretRef: {name: a, namespace: other}}`, "unknown field"},
		{gitProvider, `{secretRef: {name: ../other/a}}`, "secretRef.name"},
		{gitProvider, pattern("{consumer.namespace}/{consumer.name}"), ""},
		{gitProvider, pattern("{consumer.name}"), "needs {consumer.namespace}"},
		{gitProvider, pattern("{consumer.namespace}-*"), "branchPatterns"},
		{gitBranch, consumers(`{from: Names}`), "names goes with"},
		{gitBranch, consumers(`{from: Same, names: [a]}`), "names goes with"},
		{gitBranch, consumers(`{from: Selector}`), "selector goes with"},
		{gitBranch, consumers(`{from: Selector, selector: {matchLabels: {}}}`), "an empty selector"},
		{gitBranch, `{allowedGitTargets: [` + strings.Repeat("{consumerNamespaces: {from: All}},", 64) + `]}`, ""},
		{gitBranch, `{allowedGitTargets: [` + strings.Repeat("{consumerNamespaces: {from: All}},", 65) + `]}`, "at most 64"},
		{kubeProvider, consumers(`{from: All}`), "needs sourceNamespaces"},
		{kubeProvider, `{inCluster: null}`, "either secretRef or inCluster"},
		{kubeProvider, `{secretRef: {name: a}}`, "either secretRef or inCluster"},
		{kubeProvider, `{client: {qps: 1}}`, "client does not go"},
		{kubeProvider, `{commitRequests: Reconcile}`, "must be Ignore"},
		{gitTarget, `{path: .}`, ""},
		{gitTarget, `{path: .github/..x/a.git}`, ""},
		{gitTarget, `{path: ..}`, "inside the repository"},
		{gitTarget, `{path: a/../../b}`, "inside the repository"},
		{gitTarget, `{path: /etc}`, "inside the repository"},
		{gitTarget, `{path: 'a\..\b'}`, "inside the repository"},
		{gitTarget, `{path: a/.GIT/hooks}`, "inside the repository"},
		{gitTarget, `{commit: {window: {idleTimeout: 2m}}}`, "must not be longer"},
		{gitTarget, `{commit: {window: {maxDuration: 25h}}}`, "24h or less"},
		{gitTarget, `{commit: {window: {idleTimeout: 1d}}}`, "idleTimeout"},
		{gitTarget, `{commit: {window: {idleTimeout: -1s}}}`, "idleTimeout"},
		{gitTarget, `{commit: {window: {idleTimeout: 99999999999999h}}}`, "window"},
		{gitTarget, `{prune: {mode: Sometimes}}`, "Unsupported value"},
		{gitTarget, `{onRefusal: Reapply}`, "needs applierClaimRef"},
		{gitTarget, `{encryption: {provider: sops}}`, "age.enabled"},
		{gitTarget, `{encryption: {age: {enabled: true, recipients: {publicKeys: [AGE-SECRET-KEY-1A]}}}}`, "a private key"},
		{gitTarget, `{allowedCommitRequests: [{consumerNamespaces: {from: Same}, sourceNamespaces: [a]}]}`, "either consumerNamespaces"},
		{watchRule, `{gitTargetRef: {namespace: other}}`, "unknown field"},
		{watchRule, `{rules: []}`, "at least 1"},
		{watchRule, `{rules: [{resources: [pods/log]}]}`, "resources"},
		{clusterRule, `{}`, ""},
		{clusterRule, `{gitTargetRef: {namespace: null}}`, "needs one"},
		{clusterRule, `{rules: [{resources: [nodes], sourceNamespace: a}]}`, "unknown field"},
	} {
		if err := dry.tryCreate(c.manifest, "spec: "+c.spec); (err == nil) != (c.says == "") || !strings.Contains(fmt.Sprint(err), c.says) {
			x.Errorf("%s should give %q, but gives: %v", c.spec, c.says, err)
		}
	}

	x.mirror()
	x.create(kubeProvider, named("remote"), fromSecret)
	for _, c := range [][2]string{
		{"GitProvider/repo", `{url: "$URL/other"}`},
		{"GitBranch/main", `{branch: other}`},
		{"GitBranch/main", `{parentBranch: other}`},
		{"GitBranch/main", `{gitProviderRef: {name: other}}`},
		{"KubeProvider/here", `{inCluster: null, secretRef: {name: other}}`},
		{"KubeProvider/remote", `{secretRef: {name: other}}`},
		{"GitTarget/live", `{path: other}`},
		{"GitTarget/live", `{gitBranchRef: {name: other}}`},
		{"GitTarget/live", `{kubeProviderRef: {namespace: other}}`},
	} {
		if err := x.tryPatch(c[0], "spec: "+c[1]); !strings.Contains(fmt.Sprint(err), "cannot be changed") {
			x.Errorf("changing %s with %s gives: %v", c[0], c[1], err)
		}
	}
}

// appliesStoredObjects checks that each sample is accepted, and that the controller reads each field of it.
func appliesStoredObjects(x *tenant) {
	files, err := filepath.Glob("testdata/formats/*/*.yaml")
	x.must(err)
	kinds := map[string]bool{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		x.must(err)
		written := x.toJSON(string(text))
		var sample unstructured.Unstructured
		x.must(json.Unmarshal(written, &sample))
		kinds[sample.GetKind()] = true
		sample.SetNamespace(x.ns)
		x.must(x.admin.Create(x.Context(), &sample, client.DryRunAll))

		typed := x.stub(sample.GetKind() + "/")
		stored, err := sample.MarshalJSON()
		x.must(err)
		x.must(json.Unmarshal(stored, typed))
		read, err := json.Marshal(typed)
		x.must(err)
		restored, err := jsonpatch.MergePatch(read, written)
		x.must(err)
		if !jsonpatch.Equal(read, restored) {
			x.Errorf("%s is read as %s", file, read)
		}
	}
	for kind := range x.admin.Scheme().KnownTypes(api.GroupVersion()) {
		made, _ := x.admin.Scheme().New(api.GroupVersion().WithKind(kind))
		if _, ours := made.(api.Object); ours && !kinds[kind] {
			x.Errorf("there is no sample of a %s", kind)
		}
	}
}
