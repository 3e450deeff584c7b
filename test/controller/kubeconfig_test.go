package controller_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/agentlab/agentlab/pkg/labtest"
	"github.com/agentlab/agentlab/pkg/reverser/api"
)

const fromSecret = `spec: {inCluster: null, secretRef: {name: kubeconfig}}`

type change = func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)

// running makes a kubeconfig get its token from a command, which also creates the marker.
func running(marker string) change {
	return func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
		answer := `{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "` + u.Token + `"}}`
		u.Token, u.Exec = "", &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", `touch "$0"; echo "$1"`, marker, answer},
		}
	}
}

func unverified(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
	c.CertificateAuthorityData, c.InsecureSkipTLSVerify = nil, true
}

// provides makes a KubeProvider whose Secret has the entry.
func (x *tenant) provides(name, entry string) (ref string) {
	x.secret(name, entry)
	x.create(kubeProvider, named(name), `spec: {inCluster: null, secretRef: {name: `+name+`}}`)
	return "KubeProvider/" + name
}

func vetsKubeconfigs(x *tenant) {
	reader := x.reader()
	marker, tokenFile := filepath.Join(x.TempDir(), "ran"), filepath.Join(x.TempDir(), "token")
	x.must(os.WriteFile(tokenFile, []byte(reader.BearerToken), 0o600))
	good := kubeconfig(x.T, reader, nil)
	with := func(change change) string { return "value=" + kubeconfig(x.T, reader, change) }
	for i, c := range []struct{ entry, reason string }{
		{"value=" + good, api.ReasonSucceeded},
		{"value.yaml=\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"), api.ReasonSucceeded},
		{"config=" + good, api.ReasonKubeConfigKeyNotFound},
		{"value=" + classified + ": [", api.ReasonKubeConfigInvalid},
		{"value={}", api.ReasonKubeConfigInvalid},
		{with(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.CertificateAuthorityData = []byte(classified)
		}), api.ReasonKubeConfigInvalid},
		{with(running(marker)), api.ReasonKubeConfigExecNotAllowed},
		{with(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: "oidc"}
		}), api.ReasonKubeConfigExecNotAllowed},
		{with(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.Token, u.TokenFile = "", tokenFile }), api.ReasonKubeConfigFileReferenceNotAllowed},
		{with(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.ClientCertificate = tokenFile }), api.ReasonKubeConfigFileReferenceNotAllowed},
		{with(func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.ClientKey = tokenFile }), api.ReasonKubeConfigFileReferenceNotAllowed},
		{with(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.CertificateAuthorityData, c.CertificateAuthority = nil, x.lab.CAFile()
		}), api.ReasonKubeConfigFileReferenceNotAllowed},
		{with(unverified), api.ReasonKubeConfigInsecureTLSNotAllowed},
		{with(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.Server = strings.Replace(c.Server, "https", "http", 1)
		}), api.ReasonKubeConfigInsecureTLSNotAllowed},
		{with(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.Server = strings.TrimPrefix(c.Server, "https://")
		}), api.ReasonKubeConfigInsecureTLSNotAllowed},
	} {
		ref := x.provides(fmt.Sprint("case-", i), c.entry)
		x.shows(ref, api.Ready, c.reason)
		x.shows(ref, api.Validated, c.reason)
		x.delete(ref)
	}
	if _, err := os.Stat(marker); err == nil {
		x.Error("the kubeconfig's command has run")
	}

	x.create(kubeProvider, named("late"), `spec: {inCluster: null, secretRef: {name: late, key: config}}`)
	x.stalls("KubeProvider/late", api.ReasonKubeConfigSecretNotFound)
	x.secret("late", "config="+good)
	x.ready("KubeProvider/late")
}

func allowsInsecureKubeconfigs(x *tenant) {
	reader, marker := x.reader(), filepath.Join(x.TempDir(), "ran")
	x.ready(x.provides("exec", "value="+kubeconfig(x.T, reader, running(marker))), x.provides("tls", "value="+kubeconfig(x.T, reader, unverified)))
	_, err := os.Stat(marker)
	x.must(err)
	// No flag allows a file.
	x.stalls(x.provides("file", "value="+kubeconfig(x.T, reader, func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.TokenFile = marker })),
		api.ReasonKubeConfigFileReferenceNotAllowed)
}

func mirrorsARemoteCluster(x *tenant) {
	lab := labtest.Start(x)
	remote := (&cluster{lab: lab, admin: newClient(x.T, lab.Config())}).newTenant(x.T, x.ns)
	closed := remote.neighbour()
	reader := remote.reader()
	x.configMap("nearby")
	closedPath := closed.configMap("closed")

	x.secret("kubeconfig", "value="+kubeconfig(x.T, reader, func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.Token = classified }))
	x.mirror("KubeProvider "+fromSecret, `KubeProvider spec: {client: {qps: 100, burst: 100}, allowedGitTargets: [{consumerNamespaces: {from: Same}, sourceNamespaces: ["*"]}]}`)
	x.stalls("KubeProvider/here", "Unreachable")
	x.shows("GitTarget/live", api.SourceClusterReachable, api.ReasonKubeProviderNotReady)
	x.secret("kubeconfig", "value="+kubeconfig(x.T, reader, nil))
	x.repo.gets(remote.configMap("faraway"))
	x.allReady()

	// The grant allows every namespace, and the credential only one.
	x.create(watchRule, named("closed"), `spec: {rules: [{resources: [configmaps], sourceNamespace: $NS-b}]}`)
	x.stalls("WatchRule/closed", "Forbidden")
	x.repo.gets(remote.configMap("meanwhile"))
	x.repo.neverHad("closed")
	x.repo.neverHad("nearby")
	closed.bind("view", "ClusterRole", x.ns, "reader")
	x.repo.gets(closedPath)
	x.delete("KubeProvider/here")
}
