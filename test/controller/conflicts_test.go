package controller_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentlab/agentlab/pkg/reverser/api"
)

// copying has the neighbour claim x's branch through a provider of its own, with the URL spelt another way.
func (x *tenant) copying() *tenant {
	b := x.neighbour()
	b.repo = x.repo
	url := strings.Replace(strings.TrimSuffix(x.repo.URL, ".git"), "https://", "HTTPS://someone@", 1) + "/"
	b.mirror(`GitProvider spec: {url: "`+url+`"}`, "GitTarget "+throughLocal)
	return b
}

func hasOneWriter(x *tenant) {
	x.mirror()
	x.allReady()
	b := x.copying()
	b.ready("GitProvider/repo")
	b.stalls("GitBranch/main", api.ReasonBranchConflict, "a GitBranch in another namespace")
	b.stalls("GitTarget/live", api.ReasonGitBranchNotReady)
	path := b.configMap("intruder")
	b.witness()()
	x.repo.gets(x.configMap("rightful"))
	x.repo.neverHad("intruder")

	b.create(gitBranch, named("other"), `spec: {branch: other}`)
	b.ready("GitBranch/other")
	x.delete("GitBranch/main")
	x.repo.gets(path)
}

func skipsAReadOnlyClaim(x *tenant) {
	x.secret("read-only", "username=git", "password="+readOnly, x.repo.trust())
	x.mirror(`GitProvider spec: {secretRef: {name: read-only}}`)
	x.ready("GitProvider/repo")
	x.stalls("GitBranch/main", api.ReasonPushSessionFailed, "write access")
	b := x.copying()
	x.repo.gets(b.configMap("younger"))

	x.patch("GitProvider/repo", `spec: {secretRef: {name: git-auth}}`)
	b.stalls("GitBranch/main", api.ReasonBranchConflict)
	x.repo.gets(x.configMap("older"))
}

func keepsFoldersApart(x *tenant) {
	x.mirror(`GitTarget spec: {path: clusters/prod}`)
	for i, path := range []string{"clusters/prod", "./Clusters//PROD/", "clusters/prod/apps", "clusters", "."} {
		name := fmt.Sprint("a", i)
		x.create(gitTarget, named(name), `spec: {path: "`+path+`"}`)
		x.stalls("GitTarget/"+name, api.ReasonTargetConflict, "GitTarget live")
	}
	x.create(gitTarget, named("beside"), `spec: {path: clusters/production}`)
	x.create(watchRule, named("beside"), `spec: {gitTargetRef: {name: beside}}`)
	x.ready("GitTarget/live", "GitTarget/beside")
	x.delete("GitTarget/live")
	x.shows("GitTarget/a0", api.Validated, api.ReasonSucceeded)
}

func keepsPlacementInside(x *tenant) {
	x.mirror()
	for _, template := range []string{"../{name}.yaml", "/{name}.yaml", "a/../../{name}.yaml", "{label:none|..}/{name}.yaml", ".git/{name}.yaml"} {
		x.patch("GitTarget/live", `spec: {placement: {default: "`+template+`"}}`)
		x.stalls("GitTarget/live", api.ReasonWriteBoundaryRefused)
	}
	x.patch("GitTarget/live", `spec: {placement: {default: "{label:team}/{name}.yaml"}}`)
	x.configMap("a", `metadata: {labels: {team: blue}}`)
	x.repo.gets("live/blue/a.yaml")
	if top := x.repo.git("ls-tree", "--name-only", "main"); top != "live" {
		x.Errorf("the repository's root has %s", top)
	}
}

// revealsNothing has the neighbour meet x's objects in every way that there is.
// All that only x wrote has the word private in it.
func revealsNothing(x *tenant) {
	x.secret("private-auth", x.repo.login()...)
	x.mirror(`GitProvider spec: {secretRef: {name: private-auth}, allowedGitBranches: [{consumerNamespaces: {from: Same}, branchPatterns: [main, "private/*"]},
		  {consumerNamespaces: {from: Names, names: [$NS-b]}, branchPatterns: ["lent/*"]}]}`,
		`GitBranch spec: {allowedGitTargets: [{consumerNamespaces: {from: All}}]}`)
	x.create(gitTarget, named("private-target"), `spec: {path: shared/private-folder}`)
	x.create(gitBranch, named("private-branch"), `spec: {branch: private/x}`)
	x.create(kubeProvider, named("lent"), `spec: {inCluster: null, secretRef: {name: private-kubeconfig},
	  allowedGitTargets: [{consumerNamespaces: {from: All}, sourceNamespaces: ["{consumer.namespace}"]}, {consumerNamespaces: {from: Same}, sourceNamespaces: [private]}]}`)
	x.ready("GitBranch/private-branch", "GitTarget/live")

	b := x.neighbour()
	var refs []string
	meets := func(manifest, ref, spec, reason string) string {
		_, name, _ := strings.Cut(ref, "/")
		b.create(manifest, named(name), "spec: "+strings.ReplaceAll(spec, "OWNER", x.ns))
		b.stalls(ref, reason)
		refs = append(refs, ref)
		return get[api.Object](b, ref).Common().Condition(api.Ready).Message
	}
	meets(gitBranch, "GitBranch/beyond", `{gitProviderRef: {namespace: OWNER}, branch: other}`, api.ReasonBranchNotAllowed)
	meets(gitTarget, "GitTarget/overlapping", `{gitBranchRef: {namespace: OWNER}, path: shared}`, api.ReasonTargetConflict)
	meets(gitTarget, "GitTarget/broken-source", `{gitBranchRef: {namespace: OWNER}, kubeProviderRef: {namespace: OWNER, name: lent}, path: b}`, api.ReasonKubeProviderNotReady)
	meets(watchRule, "WatchRule/beyond", `{gitTargetRef: {name: broken-source}, rules: [{resources: [configmaps], sourceNamespace: "*"}]}`, api.ReasonSourceNamespaceNotAllowed)
	existing := meets(gitTarget, "GitTarget/existing", `{gitBranchRef: {namespace: OWNER}, kubeProviderRef: {namespace: OWNER, name: here}, path: c}`, api.ReasonNamespaceNotAuthorized)
	missing := meets(gitTarget, "GitTarget/missing", `{gitBranchRef: {namespace: OWNER}, kubeProviderRef: {namespace: OWNER, name: gone}, path: d}`, api.ReasonNamespaceNotAuthorized)
	if strings.Replace(existing, "/here", "/gone", 1) != missing {
		x.Errorf("a provider that exists can be told from one that does not:\n%s\n%s", existing, missing)
	}

	x.delete("Secret/private-auth")
	x.again("GitProvider/repo")
	x.stalls("GitTarget/live", api.ReasonGitBranchNotReady, "private-auth")
	meets(gitBranch, "GitBranch/broken", `{gitProviderRef: {namespace: OWNER}, branch: lent/b}`, api.ReasonGitProviderNotReady)
	meets(gitTarget, "GitTarget/live", `{gitBranchRef: {namespace: OWNER}, kubeProviderRef: {namespace: gitops-reverser, name: local}, path: e}`, api.ReasonGitBranchNotReady)
	meets(watchRule, "WatchRule/maps", `{}`, api.ReasonGitTargetNotReady)

	b.announces("WatchRule/maps GitTargetNotReady")
	seen := b.events()
	for _, ref := range refs {
		text, err := json.Marshal(get[api.Object](b, ref))
		x.must(err)
		seen += string(text) + "\n"
	}
	if strings.Contains(seen, "private") {
		x.Errorf("the neighbour can see:\n%s", seen)
	}
}
