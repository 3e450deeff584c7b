package controller_test

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentlab/agentlab/pkg/reverser/api"
	"github.com/agentlab/agentlab/test/harness"
)

func admitsNothingByItself(x *tenant) {
	settle := x.witness()
	path := x.configMap("guarded")
	x.mirror(`GitProvider spec: {allowedGitBranches: null}`, `GitBranch spec: {allowedGitTargets: null}`, `KubeProvider spec: {allowedGitTargets: null}`)
	if spec := get[*api.KubeProvider](x, "KubeProvider/here").Spec; spec.AllowedGitTargets != nil || spec.AllowedApplierClaims != nil ||
		get[*api.GitTarget](x, "GitTarget/live").Spec.AllowedCommitRequests != nil {
		x.Error("a CRD filled in a grant")
	}
	for _, step := range []struct{ ref, reason, says, holder, grant string }{
		{"GitBranch/main", api.ReasonNamespaceNotAuthorized, "spec.allowedGitBranches", "GitProvider/repo", `allowedGitBranches: [{consumerNamespaces: {from: Same}, branchPatterns: [main]}]`},
		{"GitTarget/live", api.ReasonNamespaceNotAuthorized, "GitBranch main", "GitBranch/main", `allowedGitTargets: [{consumerNamespaces: {from: Same}}]`},
		{"GitTarget/live", api.ReasonNamespaceNotAuthorized, "KubeProvider here", "KubeProvider/here", `allowedGitTargets: [{consumerNamespaces: {from: Same}, sourceNamespaces: [another]}]`},
		// Even the rule's own namespace needs the grant.
		{"WatchRule/maps", api.ReasonSourceNamespaceNotAllowed, "namespace $NS", "KubeProvider/here", `allowedGitTargets: [{consumerNamespaces: {from: Same}, sourceNamespaces: ["{consumer.namespace}"]}]`},
	} {
		x.stalls(step.ref, step.reason, step.says)
		settle()
		x.repo.neverHad("guarded")
		x.patch(step.holder, "spec: {"+step.grant+"}")
	}
	x.repo.gets(path)
}

// staysStopped has a write pending when the flow is to stop. Neither that nor a
// later one may arrive, not even when the window closes, until it is resumed.
func (x *tenant) staysStopped(stop, resume func()) {
	settle := x.witness()
	x.configMap("pending")
	x.pending()
	stop()
	x.patch("GitTarget/live", `spec: {commit: {window: {idleTimeout: 0s}}}`)
	path := x.configMap("afterwards")
	settle()
	x.repo.neverHad("pending")
	x.repo.neverHad("afterwards")
	resume()
	x.repo.gets(path)
}

func revoking(holder, field, refused string) func(*tenant) {
	return func(x *tenant) {
		x.mirror("GitTarget " + longWindow)
		x.allReady()
		text, err := json.Marshal(get[api.Object](x, holder))
		x.must(err)
		var before unstructured.Unstructured
		x.must(json.Unmarshal(text, &before.Object))
		spec, err := json.Marshal(before.Object["spec"])
		x.must(err)
		x.staysStopped(func() {
			x.patch(holder, "spec: {"+field+": []}")
			x.stalls(refused, api.ReasonNamespaceNotAuthorized)
		}, func() { x.patch(holder, "spec: "+string(spec)) })
	}
}

// borrowing has the neighbour mirror itself to x's branch, which has the grant.
func (x *tenant) borrowing(consumers string, patches ...string) *tenant {
	x.mirror(`GitBranch spec: {allowedGitTargets: [{consumerNamespaces: ` + consumers + `}]}`)
	b := x.neighbour()
	b.repo = x.repo
	b.borrow(x, patches...)
	return b
}

func (x *tenant) borrow(owner *tenant, patches ...string) {
	x.create(gitTarget, append(patches, throughLocal, `spec: {gitBranchRef: {namespace: `+owner.ns+`}}`)...)
	x.create(watchRule)
}

func followsLabels(x *tenant) {
	b := x.borrowing(`{from: Selector, selector: {matchLabels: {mirrors: $NS}}}`, longWindow)
	label := func(value string) { b.patch("Namespace/"+b.ns, `metadata: {labels: {mirrors: `+value+`}}`) }
	b.stalls("GitTarget/live", api.ReasonNamespaceNotAuthorized)
	label(x.ns)
	b.ready("GitTarget/live")
	b.staysStopped(func() {
		label("null")
		b.stalls("GitTarget/live", api.ReasonNamespaceNotAuthorized)
	}, func() { label(x.ns) })
}

func admitsByNameAlone(x *tenant) {
	b := x.borrowing(`{from: Names, names: [$NS-b]}`)
	b.ready("GitTarget/live")
	// A written grant is the only one, so the holder's own namespace is out.
	x.stalls("GitTarget/live", api.ReasonNamespaceNotAuthorized)
	b.delete("Namespace/" + b.ns)
	harness.Eventually(x, func() error {
		if err := x.admin.Get(x.Context(), client.ObjectKey{Name: b.ns}, &corev1.Namespace{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the namespace is still there: %w", err)
		}
		return nil
	})
	b = x.neighbour()
	b.borrow(x)
	x.repo.gets(b.configMap("again"))
}

func boundsBranches(x *tenant) {
	x.mirror(`GitProvider spec: {allowedGitBranches: [{consumerNamespaces: {from: All}, branchPatterns: ["teams/{consumer.namespace}/*"]}]}`)
	x.stalls("GitBranch/main", api.ReasonBranchNotAllowed, "teams/$NS/*")
	b := x.neighbour()
	claim := func(name, branch string) {
		b.create(gitBranch, named(name), fmt.Sprintf(`spec: {gitProviderRef: {namespace: %s}, branch: "%s"}`, x.ns, branch))
	}
	claim("theirs", "teams/"+x.ns+"/prod")
	claim("escaping", "teams/$NS/../../main")
	claim("main", "teams/$NS/eu/prod")
	b.stalls("GitBranch/theirs", api.ReasonBranchNotAllowed)
	b.stalls("GitBranch/escaping", api.ReasonInvalidConfig)
	b.create(gitTarget, throughLocal)
	b.create(watchRule)
	// It pushes with a Secret that is not in its namespace.
	x.repo.branch = "teams/" + b.ns + "/eu/prod"
	x.repo.gets(b.configMap("a"))
	if branches := x.repo.git("for-each-ref", "--format=%(refname:short)"); branches != x.repo.branch {
		x.Errorf("the repository has the branches %s", branches)
	}
}

func boundsNamespaces(x *tenant) {
	b, settle := x.neighbour(), x.witness()
	label := `metadata: {labels: {for: ` + x.ns + `}}`
	own, foreign := x.configMap("own", label), b.configMap("foreign", label)
	from := func(namespace string) string {
		return `{resources: [configmaps], sourceNamespace: "` + namespace + `", objectSelector: {matchLabels: {for: $NS}}}`
	}
	lend := func(namespaces string) {
		x.patch("KubeProvider/here", `spec: {allowedGitTargets: [{consumerNamespaces: {from: Same}, sourceNamespaces: [`+namespaces+`]},
		  {consumerNamespaces: {from: Names, names: [another]}, sourceNamespaces: ["*"]}]}`)
	}
	x.mirror(`WatchRule spec: {rules: [` + from("$NS") + "," + from("$NS-b") + `]}`)
	lend("$NS")
	x.stalls("WatchRule/maps", api.ReasonSourceNamespaceNotAllowed, "namespace $NS-b")
	x.stalls("GitTarget/live", api.ReasonNothingToWatch, "namespace $NS-b")
	settle()
	x.repo.neverHad("name: own")
	x.repo.neverHad("foreign")

	// The tenant has no right of its own in the other namespace: the grant is the delegation.
	lend("$NS, $NS-b")
	x.repo.gets(own)
	x.repo.gets(foreign)

	x.patch("WatchRule/maps", `spec: {rules: [`+from("*")+`]}`)
	x.stalls("WatchRule/maps", api.ReasonSourceNamespaceNotAllowed, "namespace *")
	far := x.newTenant(x.T, x.ns+"-c").configMap("far", label)
	settle()
	x.repo.neverHad("name: far")
	x.repo.git("show", "main:"+foreign)
	lend(`"*"`)
	x.repo.gets(far)
}

func boundsClusterResources(x *tenant) {
	settle := x.witness()
	x.create(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 7}`)
	x.mirror()
	rule := "ClusterWatchRule/" + x.ns
	x.create(`{kind: ClusterWatchRule, metadata: {name: $NS}, spec: {gitTargetRef: {namespace: $NS, name: live}, rules: [{resources: [priorityclasses]}]}}`)
	lend := func(resources string) {
		x.patch("KubeProvider/here", `spec: {allowedGitTargets: [{consumerNamespaces: {from: Same}, sourceNamespaces: ["*"], clusterResources: [`+resources+`]}]}`)
	}
	// No namespace gives a cluster-scoped type, nor does the same plural in another group.
	for _, granted := range []string{"", "namespaces", "priorityclasses.example.org"} {
		lend(granted)
		x.stalls(rule, api.ReasonClusterResourceNotAllowed, "["+granted+"]")
	}
	x.create(watchRule, named("misplaced"), `spec: {rules: [{resources: [priorityclasses], sourceNamespace: "*"}]}`)
	x.stalls("WatchRule/misplaced", "TypeNotMirrored")
	settle()
	x.repo.neverHad("urgent")

	lend("priorityclasses.scheduling.k8s.io")
	x.repo.gets("live/_cluster/scheduling.k8s.io/priorityclasses/urgent.yaml")
	x.ready(rule)
	x.patch(rule, `spec: {rules: [{resources: ["*"]}]}`)
	x.stalls(rule, api.ReasonClusterResourceNotAllowed, "the type *")
	lend(`"*"`)
	x.patch(rule, `spec: {rules: [{resources: [services]}]}`)
	x.stalls(rule, "TypeNotMirrored")
}

func needsTheInClusterFlag(x *tenant) {
	settle := x.witness()
	path := x.configMap("guarded")
	x.mirror(`GitTarget spec: {kubeProviderRef: {name: unlisted}}`)
	x.create(kubeProvider, named("unlisted"))
	x.stalls("KubeProvider/unlisted", api.ReasonInClusterNotAuthorized, "--in-cluster-kube-providers=$NS/unlisted")
	x.stalls("GitTarget/live", api.ReasonKubeProviderNotReady)
	b := x.neighbour()
	b.create(kubeProvider)
	b.stalls("KubeProvider/here", api.ReasonInClusterNotAuthorized)
	settle()
	x.repo.neverHad("guarded")

	x.delete("GitTarget/live")
	x.create(gitTarget)
	x.repo.gets(path)
}

func holdsAuditRoutes(x *tenant) {
	b := x.neighbour()
	provider := func(owner *tenant, name, route string) {
		owner.create(kubeProvider, named(name), fromSecret, `spec: {attribution: {auditRoute: `+route+`}}`)
	}
	for _, owner := range []*tenant{x, b} {
		owner.secret("kubeconfig", "value="+kubeconfig(x.T, owner.reader(), nil))
	}
	provider(b, "early", x.ns+".prod")
	b.stalls("KubeProvider/early", api.ReasonAuditRouteConflict)
	provider(x, "late", x.ns+".prod")
	provider(b, "first", "shared.eu")
	b.ready("KubeProvider/first")
	provider(x, "second", "shared.eu")
	x.stalls("KubeProvider/second", api.ReasonAuditRouteConflict)
	x.ready("KubeProvider/late")
	if held, lost := get[*api.KubeProvider](x, "KubeProvider/late").Status.AuditRoute, get[*api.KubeProvider](x, "KubeProvider/second").Status.AuditRoute; held != x.ns+".prod" || lost != "" {
		x.Errorf("the routes in use are %q and %q", held, lost)
	}
	b.delete("KubeProvider/first")
	x.ready("KubeProvider/second")
}
