package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The controller annotates a finished request, and deletes it later.
//
// +kubebuilder:rbac:groups=configbutler.ai,resources=commitrequests,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=configbutler.ai,resources=commitrequests/status,verbs=update;patch

// CommitRequest commits its creator's pending edits now, with a message of their own.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.spec.gitTargetRef.name`
// +kubebuilder:printcolumn:name=Author,type=string,JSONPath=`.status.author`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Commit,type=string,JSONPath=`.status.commit`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type CommitRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a CommitRequest cannot be changed; make another"
	Spec CommitRequestSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status CommitRequestStatus `json:"status,omitzero"`
}

// Common implements Object.
func (r *CommitRequest) Common() *CommonStatus { return &r.Status.CommonStatus }

// Finished reports whether the request has its outcome, which is final.
func (r *CommitRequest) Finished() bool {
	holds := func(c *metav1.Condition) bool { return c != nil && c.Status == metav1.ConditionTrue }
	return holds(r.Status.Condition(Ready)) || holds(r.Status.Condition(Stalled))
}

// CommitRequestList is a list of CommitRequests.
// +kubebuilder:object:root=true
type CommitRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CommitRequest `json:"items"`
}

// DeleteAfterAnnotation has the time, in RFC 3339, at which a finished request is deleted.
const DeleteAfterAnnotation = Group + "/delete-after"

// The conditions of a CommitRequest, and those that a KubeProvider has outside Ready.
const (
	Pushed               = "Pushed"
	Applied              = "Applied"
	AuditFactsReceived   = "AuditFactsReceived"
	CommitRequestsServed = "CommitRequestsServed"
)

// Reasons of a CommitRequest, besides the phases and outcomes of a live.Save.
const (
	ReasonCommitted        = "Committed"
	ReasonAuthorUnresolved = "AuthorUnresolved"
	ReasonNotAllowed       = "NotAllowed"
	ReasonSaveInProgress   = "SaveInProgress"
	ReasonFinalizeFailed   = "FinalizeFailed"
	ReasonSaving           = "Saving"
)

// The values of a CommitRequest's choices that are not the default.
const (
	AttachNext       = "Next"
	CommitEmpty      = "CommitEmpty"
	CatchUpAfterPush = "AfterPush"
)

// CommitRequestSpec says what to save.
// +kubebuilder:validation:XValidation:rule="self.whenNothingToCommit != 'CommitEmpty' || has(self.message)",message="CommitEmpty needs a message"
type CommitRequestSpec struct {
	// In a source cluster, the namespace must be given.
	GitTargetRef Ref `json:"gitTargetRef"`
	// The commit's message, taken literally.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="size(self.trim()) > 0",message="must not be blank"
	Message string `json:"message,omitempty"`
	// +kubebuilder:default={}
	// +optional
	Window RequestWindow `json:"window,omitzero"`
	// Resolve ends the request without a commit.
	// +kubebuilder:default=Resolve
	// +kubebuilder:validation:Enum=Resolve;CommitEmpty
	WhenNothingToCommit string `json:"whenNothingToCommit,omitempty"`
	// AfterPush has the target's applier claim apply the commit at once.
	// +kubebuilder:default=AsDefinedOnClaim
	// +kubebuilder:validation:Enum=AsDefinedOnClaim;AfterPush
	CatchUp string `json:"catchUp,omitempty"`
}

// RequestWindow says which of the creator's commit windows to take over, and when to close it.
type RequestWindow struct {
	// Next closes the open window first, and waits for another.
	// +kubebuilder:default=CurrentOrNext
	// +kubebuilder:validation:Enum=CurrentOrNext;Next
	Attach string `json:"attach,omitempty"`
	// How long to wait for a window.
	// +kubebuilder:default="5s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$`
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('5m')",message="must be 5m or less"
	AttachTimeout *metav1.Duration `json:"attachTimeout,omitempty"`
	// Commit this long after attaching, at the latest.
	// +kubebuilder:default="2s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$`
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('5m')",message="must be 5m or less"
	MaxDuration *metav1.Duration `json:"maxDuration,omitempty"`
	// Commit after this long without a write.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$`
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('5m')",message="must be 5m or less"
	IdleTimeout *metav1.Duration `json:"idleTimeout,omitempty"`
}

// CommitRequestStatus is how far the request has got.
type CommitRequestStatus struct {
	CommonStatus `json:",inline"`
	// The user who created the request, as its audit event has it.
	Author string `json:"author,omitempty"`
	Branch string `json:"branch,omitempty"`
	// The commit, once it is on the remote.
	Commit string `json:"commit,omitempty"`
	// What the applier applied, once that includes the commit.
	AppliedRevision string `json:"appliedRevision,omitempty"`
}
