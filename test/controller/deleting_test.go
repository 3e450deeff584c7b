package controller_test

import (
	"errors"
	"strings"

	"github.com/agentlab/agentlab/pkg/reverser/api"
	"github.com/agentlab/agentlab/test/harness"
)

func flushesOnDeleting(ref, left, reason string) func(*tenant) {
	return func(x *tenant) {
		x.mirror("GitTarget " + longWindow)
		x.allReady()
		path := x.configMap("last")
		x.pending()
		x.delete(ref)
		x.stalls(left, reason)
		x.repo.git("show", "main:"+path)
	}
}

// The file also has the only Role that lets the controller read the credential and the signing key.
func flushesOnDeletingInit(x *tenant) {
	x.delete("RoleBinding/" + api.SecretsRoleName)
	x.secret("git-auth", x.repo.login()...)
	sh, lab := harness.NewShell(x), "--kubeconfig="+x.lab.Kubeconfig()
	file := sh.Write("mirror.yaml", sh.Run("kubectl reverser init configmaps --name live --path live --window 1h --git-secret git-auth --signing-secret generated-key",
		lab, "-n", x.ns, "--repo", x.repo.URL))
	x.configMap("first")
	sh.Run("kubectl apply", lab, "-f", file)
	x.ready("GitTarget/live", "WatchRule/live")
	path := x.configMap("last")
	x.pending()
	sh.Run("kubectl delete", lab, "-f", file)
	x.repo.gets(path)
	harness.Contains(x, x.repo.git("cat-file", "commit", "main"), "BEGIN SSH SIGNATURE")
}

// Finalizers fix an order that is otherwise left to chance: the target outlasts its objects.
func keepsADeletedNamespace(x *tenant) {
	const held = `metadata: {finalizers: [example.org/hold]}`
	b := x.borrowing(`{from: Names, names: [$NS-b]}`, longWindow, held)
	b.patch("WatchRule/maps", held)
	b.ready("GitTarget/live")
	path := b.configMap("last", held)
	b.pending()
	b.delete("Namespace/" + b.ns)
	b.stalls("WatchRule/maps", api.ReasonGitTargetNotFound)
	b.patch("GitTarget/live", `spec: {commit: {window: {idleTimeout: 0s}}}`)
	b.patch("ConfigMap/last", `metadata: {finalizers: null}`)
	x.witness()()
	x.repo.git("show", "main:"+path)
}

// lending has the neighbour mirror itself to x's repository, through the providers that the patches name.
func (x *tenant) lending(branch, target string) *tenant {
	x.secret("git-auth", x.repo.login()...)
	b := x.neighbour()
	b.repo = x.repo
	b.secret("git-auth", x.repo.login()...)
	b.create(gitProvider)
	b.create(gitBranch, branch)
	b.create(gitTarget, longWindow, target)
	b.create(watchRule)
	return b
}

func revokesAGitProviderByDeleting(x *tenant) {
	b := x.lending(`spec: {gitProviderRef: {namespace: `+x.ns+`}}`, throughLocal)
	lend := func() {
		x.create(gitProvider, `spec: {allowedGitBranches: [{consumerNamespaces: {from: All}, branchPatterns: [main]}]}`)
	}
	lend()
	b.ready("GitTarget/live")
	b.staysStopped(func() {
		x.delete("GitProvider/repo")
		b.stalls("GitBranch/main", api.ReasonNamespaceNotAuthorized)
	}, lend)
}

func revokesAKubeProviderByDeleting(x *tenant) {
	b := x.lending(`{}`, `spec: {kubeProviderRef: {namespace: `+x.ns+`}}`)
	lend := func() {
		x.create(kubeProvider, `spec: {allowedGitTargets: [{consumerNamespaces: {from: All}, sourceNamespaces: ["{consumer.namespace}"]}]}`)
	}
	lend()
	b.ready("GitTarget/live")
	b.staysStopped(func() {
		x.delete("KubeProvider/here")
		b.stalls("GitTarget/live", api.ReasonNamespaceNotAuthorized)
	}, lend)
}

func replacesAMistypedURL(x *tenant) {
	x.mirror(`GitProvider spec: {url: "$URL-typo"}`)
	harness.Eventually(x, func() error {
		if !strings.Contains(x.log.String(), `msg="Will try again" branch=`+x.ns+"/main") {
			return errors.New("the branch has not failed yet")
		}
		return nil
	})
	x.delete("GitProvider/repo")
	x.create(gitProvider)
	x.repo.gets(x.configMap("corrected"))
	if strings.Contains(x.log.String(), `could not be pushed" target=`+x.ns+"/live") {
		x.Error("the right URL had to wait for a last push to the wrong one")
	}
}
