package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KubeProvider is a cluster, the credential for it, and who may use that.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=reverser
// +kubebuilder:printcolumn:name=Kubeconfig,type=string,JSONPath=`.spec.secretRef.name`
// +kubebuilder:printcolumn:name=Route,type=string,priority=1,JSONPath=`.status.auditRoute`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type KubeProvider struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              KubeProviderSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status KubeProviderStatus `json:"status,omitzero"`
}

// Common implements Object.
func (p *KubeProvider) Common() *CommonStatus { return &p.Status.CommonStatus }

// KubeProviderList is a list of KubeProviders.
// +kubebuilder:object:root=true
type KubeProviderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []KubeProvider `json:"items"`
}

// AuditRoute is the last segment of the path that the cluster's audit events are sent to.
func (p *KubeProvider) AuditRoute() string {
	if route := p.Spec.Attribution.AuditRoute; route != "" {
		return route
	}
	return p.Namespace + "." + p.Name
}

// CommitRequestMode says what happens to the CommitRequests in a source cluster.
// +kubebuilder:validation:Enum=Ignore;Reconcile;ReconcileAndDeleteFinished
type CommitRequestMode string

// The modes.
const (
	CommitRequestsIgnore                     CommitRequestMode = "Ignore"
	CommitRequestsReconcile                  CommitRequestMode = "Reconcile"
	CommitRequestsReconcileAndDeleteFinished CommitRequestMode = "ReconcileAndDeleteFinished"
)

// KubeProviderSpec describes a cluster.
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) != has(self.inCluster)",message="give either secretRef or inCluster: {}"
// +kubebuilder:validation:XValidation:rule="has(self.inCluster) == has(oldSelf.inCluster)",message="secretRef and inCluster cannot be changed; make another KubeProvider"
// +kubebuilder:validation:XValidation:rule="!has(self.inCluster) || !has(self.client)",message="client does not go with inCluster"
// +kubebuilder:validation:XValidation:rule="!has(self.inCluster) || !has(self.commitRequests) || self.commitRequests == 'Ignore'",message="with inCluster, commitRequests must be Ignore: this cluster's requests are served anyway"
type KubeProviderSpec struct {
	// The Secret with a kubeconfig, which may not run a command, read a file or skip TLS.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="secretRef cannot be changed; change the Secret, or make another KubeProvider"
	SecretRef *KubeconfigRef `json:"secretRef,omitempty"`
	// Use the controller's own identity. Honoured only if its flag
	// --in-cluster-kube-providers lists this provider.
	InCluster *InCluster `json:"inCluster,omitempty"`
	// Limits the rate of requests to the cluster.
	Client *ClientLimits `json:"client,omitempty"`
	// +optional
	Attribution Attribution `json:"attribution,omitzero"`
	// Whether to serve CommitRequests that are made in that cluster, which writes their status there.
	// +kubebuilder:default=Ignore
	CommitRequests CommitRequestMode `json:"commitRequests,omitempty"`
	// Which GitTargets may mirror what. Without a grant none may, not even in its own namespace.
	// +kubebuilder:validation:MaxItems=64
	AllowedGitTargets []SourceGrant `json:"allowedGitTargets,omitempty"`
	// Which applier claims may hold an applier, and where. A grant to mirror does not give this.
	// +kubebuilder:validation:MaxItems=64
	AllowedApplierClaims []ApplierGrant `json:"allowedApplierClaims,omitempty"`
}

// InCluster has no settings.
type InCluster struct{}

// KubeconfigRef names a key of a Secret in the same namespace.
type KubeconfigRef struct {
	LocalRef `json:",inline"`
	// The default is value, and then value.yaml.
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// The limits of a KubeProvider that sets none.
const (
	DefaultQPS   = 20
	DefaultBurst = 30
)

// ClientLimits is a token bucket.
type ClientLimits struct {
	// +kubebuilder:default=20
	// +kubebuilder:validation:Minimum=1
	QPS int32 `json:"qps,omitempty"`
	// +kubebuilder:default=30
	// +kubebuilder:validation:Minimum=1
	Burst int32 `json:"burst,omitempty"`
}

// Attribution says where a cluster's audit events arrive.
type Attribution struct {
	// The default is NAMESPACE.NAME. A route belongs to the namespace that it starts
	// with, or else to that of its oldest claimant.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	AuditRoute string `json:"auditRoute,omitempty"`
}

// KubeProviderStatus is what the controller found.
type KubeProviderStatus struct {
	CommonStatus `json:",inline"`
	// The route in use.
	AuditRoute     string                `json:"auditRoute,omitempty"`
	CommitRequests *ServedCommitRequests `json:"commitRequests,omitempty"`
}

// ServedCommitRequests says where in a source cluster requests are served.
type ServedCommitRequests struct {
	Namespaces []string `json:"namespaces,omitempty"`
}
