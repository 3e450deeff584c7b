package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GitBranch claims one branch of a repository, as its only writer.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser
// +kubebuilder:printcolumn:name=Repository,type=string,JSONPath=`.status.repository`
// +kubebuilder:printcolumn:name=Branch,type=string,JSONPath=`.spec.branch`
// +kubebuilder:printcolumn:name=Targets,type=integer,JSONPath=`.status.gitTargetCount`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type GitBranch struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              GitBranchSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status GitBranchStatus `json:"status,omitzero"`
}

// Common implements Object.
func (b *GitBranch) Common() *CommonStatus { return &b.Status.CommonStatus }

// GitBranchList is a list of GitBranches.
// +kubebuilder:object:root=true
type GitBranchList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitBranch `json:"items"`
}

// GitBranchSpec describes a branch.
// +kubebuilder:validation:XValidation:rule="has(self.parentBranch) == has(oldSelf.parentBranch) && (!has(self.parentBranch) || self.parentBranch == oldSelf.parentBranch)",message="parentBranch cannot be changed; make another GitBranch"
type GitBranchSpec struct {
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="gitProviderRef cannot be changed; make another GitBranch"
	GitProviderRef Ref `json:"gitProviderRef"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="branch cannot be changed; make another GitBranch"
	Branch string `json:"branch"`
	// Where the branch starts if it does not exist. The default is the repository's default branch.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	ParentBranch string `json:"parentBranch,omitempty"`
	// Which GitTargets may write here. Without a grant none may, not even in its own namespace.
	// +kubebuilder:validation:MaxItems=64
	AllowedGitTargets []Grant `json:"allowedGitTargets,omitempty"`
}

// GitBranchStatus is what the controller found.
type GitBranchStatus struct {
	CommonStatus `json:",inline"`
	// The repository as host/path, the same however its URL is spelt.
	Repository string `json:"repository,omitempty"`
	// How many GitTargets the branch admits.
	// +optional
	GitTargetCount int32 `json:"gitTargetCount"`
	// When a Git host last told of a push.
	LastPushNoticeAt *metav1.Time `json:"lastPushNoticeAt,omitempty"`
	// Changes when a replica that does not lead has taken a delivery, which tells the leader.
	RelayedPushNotice string  `json:"relayedPushNotice,omitempty"`
	Remote            *Remote `json:"remote,omitempty"`
}

// Remote is the branch as the server last showed it.
type Remote struct {
	// Empty until the branch exists.
	Commit         string       `json:"commit,omitempty"`
	LastVerifiedAt *metav1.Time `json:"lastVerifiedAt,omitempty"`
	// Push or Fetch.
	VerifiedBy string `json:"verifiedBy,omitempty"`
	// Where the branch will start, while it does not exist.
	Parent *Parent `json:"parent,omitempty"`
}

// Parent is the branch that another will start from.
type Parent struct {
	// Found, Missing, or Unborn in an empty repository.
	State  string `json:"state"`
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
}
