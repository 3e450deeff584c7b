package controller_test

import (
	"encoding/base64"
	"strings"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"

	"github.com/agentlab/agentlab/pkg/reverser/api"
)

const (
	withSecrets  = `WatchRule spec: {rules: [{resources: [secrets, configmaps]}]}`
	generatedKey = `spec: {encryption: {secretRef: {name: generated}, age: {enabled: true, recipients: {extractFromSecret: true, generateWhenMissing: true}}}}`
)

func encryptingTo(recipient string) string {
	return `spec: {encryption: {age: {enabled: true, recipients: {publicKeys: [` + recipient + `]}}}}`
}

//nolint:staticcheck // This is the kind of key that people have.
func (x *tenant) ageKey() (private, public string) {
	key, err := age.GenerateX25519Identity()
	x.must(err)
	return key.String(), key.Recipient().String()
}

// token creates a Secret, and returns the path of its document.
func (x *tenant) token(name string) string {
	x.secret(name, "token="+classified)
	return "live/" + x.ns + "/secrets/" + name + ".sops.yaml"
}

func (x *tenant) nothingReadable() {
	x.Helper()
	x.repo.neverHad(classified)
	x.repo.neverHad(base64.StdEncoding.EncodeToString([]byte(classified))[:12])
}

func leavesSecretsOut(x *tenant) {
	path := x.token("token")
	x.mirror(withSecrets)
	x.create(watchRule, named("all"), `spec: {rules: [{resources: ["*"], apiGroups: [""]}]}`)
	x.shows("GitTarget/live", api.EncryptionConfigured, api.ReasonSecretsLeftOut, "set spec.encryption")
	x.stalls("WatchRule/maps", "EncryptionRequired")
	x.ready("GitTarget/live", "WatchRule/all")
	x.targetHas("the Secrets as left out", func(s api.GitTargetStatus) bool { return strings.Contains(strings.Join(s.LeftOut, ""), "secrets") })
	x.repo.gets(x.configMap("a"))
	x.repo.neverHad("kind: Secret")

	_, public := x.ageKey()
	x.patch("GitTarget/live", encryptingTo(public))
	x.repo.gets(path, "ENC[AES256_GCM", public)
	x.repo.gets("live/.sops.yaml", public)
	x.allReady()
	x.nothingReadable()
}

func generatesAnAgeKey(x *tenant) {
	path := x.token("token")
	x.mirror(withSecrets, "GitTarget "+generatedKey)
	x.allReady()
	secret := get[*corev1.Secret](x, "Secret/generated")
	public := secret.Annotations["configbutler.ai/age-recipient"]
	if !strings.HasPrefix(public, "age1") || len(secret.Data) != 1 || secret.Annotations["configbutler.ai/backup-warning"] == "" || secret.Labels[api.GeneratedLabel] == "" {
		x.Fatalf("the generated Secret is %v", secret.ObjectMeta)
	}
	x.repo.gets(path, public)

	// A key that is added is used when there is work, without being asked.
	private, added := x.ageKey()
	x.patch("Secret/generated", `stringData: {second.agekey: "# a comment\r\n`+private+`\r\n"}`)
	x.repo.gets(x.token("later"), public, added)
	x.repo.gets(path, public, added)
	x.repo.neverHad(".agekey")
	x.nothingReadable()
}

func neverFallsBackToPlaintext(x *tenant) {
	path := x.token("token")
	x.mirror(withSecrets, "GitTarget "+encryptingTo("age1nonsense"))
	x.stalls("GitTarget/live", api.ReasonInvalidConfig, "publicKeys")
	x.patch("GitTarget/live", `spec: {encryption: {secretRef: {name: keys}, age: {recipients: {publicKeys: null, extractFromSecret: true}}}}`)
	x.stalls("GitTarget/live", api.ReasonSecretNotFound)
	x.secret("keys", "a.agekey="+classified)
	x.stalls("GitTarget/live", api.ReasonSecretMalformed, "a.agekey")
	x.repo.gets(x.configMap("a"))
	x.repo.neverHad("kind: Secret")

	private, public := x.ageKey()
	x.secret("keys", "a.agekey="+private)
	x.repo.gets(path, public)
	x.allReady()
	x.nothingReadable()
}

func encryptsAdditionalTypes(x *tenant) {
	x.create(widgets)
	x.widget("w")
	x.mirror(`WatchRule spec: {rules: [{resources: [widgets]}]}`)
	x.stalls("WatchRule/maps", "EncryptionRequired")
	_, public := x.ageKey()
	x.patch("GitTarget/live", encryptingTo(public))
	x.repo.gets("live/"+x.ns+"/example.org/widgets/w.sops.yaml", "ENC[AES256_GCM")
	x.nothingReadable()
}

func cannotWatchSecrets(x *tenant) {
	x.token("token")
	_, public := x.ageKey()
	x.mirror(withSecrets, "GitTarget "+encryptingTo(public))
	x.stalls("WatchRule/maps", "Forbidden", "secrets", "--also-watch")
	x.repo.gets(x.configMap("a"))
	x.repo.neverHad("kind: Secret")
}
