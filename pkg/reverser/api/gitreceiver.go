package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:rbac:groups=configbutler.ai,resources=gitreceivers,verbs=get;list;watch
// +kubebuilder:rbac:groups=configbutler.ai,resources=gitreceivers/status,verbs=update;patch

// GitReceiver takes a Git host's push webhooks, so that others' commits are noticed at once.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser
// +kubebuilder:printcolumn:name=Type,type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Path,type=string,priority=1,JSONPath=`.status.webhookPath`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type GitReceiver struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              GitReceiverSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status GitReceiverStatus `json:"status,omitzero"`
}

// Common implements Object.
func (r *GitReceiver) Common() *CommonStatus { return &r.Status.CommonStatus }

// GitReceiverList is a list of GitReceivers.
// +kubebuilder:object:root=true
type GitReceiverList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitReceiver `json:"items"`
}

// ReceiverType says how a delivery is signed and laid out.
// +kubebuilder:validation:Enum=github;gitea;gitlab;generic-hmac
type ReceiverType string

// The types.
const (
	ReceiverGitHub  ReceiverType = "github"
	ReceiverGitea   ReceiverType = "gitea"
	ReceiverGitLab  ReceiverType = "gitlab"
	ReceiverGeneric ReceiverType = "generic-hmac"
)

// ReasonListenerDisabled is a GitReceiver's while the controller listens for none.
const ReasonListenerDisabled = "ListenerDisabled"

// GitReceiverSpec describes a webhook.
type GitReceiverSpec struct {
	Type ReceiverType `json:"type"`
	// The Secret whose key token is the webhook's secret.
	SecretRef LocalRef `json:"secretRef"`
}

// GitReceiverStatus says where deliveries go.
type GitReceiverStatus struct {
	CommonStatus `json:",inline"`
	// The path of the webhook's URL. It changes with the token.
	WebhookPath string `json:"webhookPath,omitempty"`
}
