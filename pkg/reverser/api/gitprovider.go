package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GitProvider is a repository, the credential for it, and who may use that.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser
// +kubebuilder:printcolumn:name=URL,type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type GitProvider struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              GitProviderSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status GitProviderStatus `json:"status,omitzero"`
}

// Common implements Object.
func (p *GitProvider) Common() *CommonStatus { return &p.Status.CommonStatus }

// GitProviderList is a list of GitProviders.
// +kubebuilder:object:root=true
type GitProviderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitProvider `json:"items"`
}

// The committer of a GitProvider that names none.
const (
	DefaultCommitterName  = "GitOps Reverser"
	DefaultCommitterEmail = "noreply@configbutler.ai"
)

// GitProviderSpec describes a repository.
type GitProviderSpec struct {
	// An HTTPS or SSH URL. A credential goes to http:// only with the controller's
	// flag --insecure-allow-git-http.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="url cannot be changed; make another GitProvider"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)((https?|ssh)://[^/ ]+/[^ ]|([^@/: ]+@)?[^@/: ]{2,}:/?[^/: ])') && !self.matches('^(?i)file:')",message="url must look like https://host/repo.git, ssh://git@host/repo.git or git@host:repo.git, and is never a local path"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[A-Za-z]+://[^/@]*:[^/]*@')",message="url must not hold a password; put it in the Secret of secretRef"
	URL string `json:"url"`
	// The Secret with the credential, in the spelling of Kubernetes, Flux or Argo CD.
	// Without one, access is anonymous.
	SecretRef *LocalRef `json:"secretRef,omitempty"`
	// SSH host keys, for a Secret that has no known_hosts.
	KnownHostsRef *KnownHostsRef `json:"knownHostsRef,omitempty"`
	// Who commits, and how commits are signed.
	// +optional
	Commit ProviderCommit `json:"commit,omitzero"`
	// Which GitBranches may use this provider. Without a grant none may, not even in its own namespace.
	// +kubebuilder:validation:MaxItems=64
	AllowedGitBranches []BranchGrant `json:"allowedGitBranches,omitempty"`
}

// KnownHostsRef names a ConfigMap or a Secret in the same namespace, with the key
// known_hosts or ssh_known_hosts.
type KnownHostsRef struct {
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	// +kubebuilder:default=ConfigMap
	Kind     string `json:"kind,omitempty"`
	LocalRef `json:",inline"`
}

// ProviderCommit is what all of a provider's commits share.
type ProviderCommit struct {
	// +optional
	Committer Committer `json:"committer,omitzero"`
	Signing   *Signing  `json:"signing,omitempty"`
}

// Committer is the identity in a commit's committer line.
type Committer struct {
	// +kubebuilder:default="GitOps Reverser"
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name,omitempty"`
	// +kubebuilder:default="noreply@configbutler.ai"
	// +kubebuilder:validation:MaxLength=255
	Email string `json:"email,omitempty"`
}

// Signing signs each commit with an SSH key.
type Signing struct {
	// The Secret with signing.key and, if that needs one, passphrase.
	SecretRef LocalRef `json:"secretRef"`
	// Make an ed25519 key if the Secret or its signing.key is missing.
	GenerateWhenMissing bool `json:"generateWhenMissing,omitempty"`
}

// GitProviderStatus is what the controller found.
type GitProviderStatus struct {
	CommonStatus `json:",inline"`
	// The key that verifies commits, as a line of authorized_keys.
	SigningPublicKey string `json:"signingPublicKey,omitempty"`
	// When the server last accepted the credential.
	LastVerifiedAt *metav1.Time `json:"lastVerifiedAt,omitempty"`
}
