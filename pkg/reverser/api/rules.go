package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WatchRule selects namespaced objects for a GitTarget.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.spec.gitTargetRef.name`
// +kubebuilder:printcolumn:name=Streams,type=string,JSONPath=`.status.streams.summary`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type WatchRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              WatchRuleSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status RuleStatus `json:"status,omitzero"`
}

// Common implements Object.
func (r *WatchRule) Common() *CommonStatus { return &r.Status.CommonStatus }

// WatchRuleList is a list of WatchRules.
// +kubebuilder:object:root=true
type WatchRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WatchRule `json:"items"`
}

// ClusterWatchRule selects cluster-scoped objects for a GitTarget.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser,scope=Cluster
// +kubebuilder:printcolumn:name=Namespace,type=string,JSONPath=`.spec.gitTargetRef.namespace`
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.spec.gitTargetRef.name`
// +kubebuilder:printcolumn:name=Streams,type=string,JSONPath=`.status.streams.summary`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterWatchRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ClusterWatchRuleSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status RuleStatus `json:"status,omitzero"`
}

// Common implements Object.
func (r *ClusterWatchRule) Common() *CommonStatus { return &r.Status.CommonStatus }

// ClusterWatchRuleList is a list of ClusterWatchRules.
// +kubebuilder:object:root=true
type ClusterWatchRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterWatchRule `json:"items"`
}

// WatchRuleSpec selects what any of its items does.
type WatchRuleSpec struct {
	GitTargetRef LocalRef `json:"gitTargetRef"`
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	Rules []NamespacedResourceRule `json:"rules"`
}

// ClusterWatchRuleSpec selects what any of its items does.
type ClusterWatchRuleSpec struct {
	// +kubebuilder:validation:XValidation:rule="has(self.__namespace__)",message="a ClusterWatchRule has no namespace of its own, so gitTargetRef needs one"
	GitTargetRef Ref `json:"gitTargetRef"`
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	Rules []ResourceRule `json:"rules"`
}

// ResourceRule selects objects by type and label.
type ResourceRule struct {
	// Plurals in lower case, or *. No subresources.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`
	Resources []string `json:"resources"`
	// "" is the core group, and * any. Unset, each plural must be in just one group.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	APIGroups []string `json:"apiGroups,omitempty"`
	// Unset is the preferred version, and * any.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	APIVersions []string `json:"apiVersions,omitempty"`
	// An object that stops matching counts as deleted.
	ObjectSelector *metav1.LabelSelector `json:"objectSelector,omitempty"`
}

// NamespacedResourceRule selects objects by type, label and namespace.
type NamespacedResourceRule struct {
	ResourceRule `json:",inline"`
	// A name, or * for all. The default is the rule's own namespace. Each needs the KubeProvider's grant.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`
	SourceNamespace string `json:"sourceNamespace,omitempty"`
}

// RuleStatus is what the controller found.
type RuleStatus struct {
	CommonStatus `json:",inline"`
	Streams      *Streams `json:"streams,omitempty"`
}
