// Package api holds the custom resources of configbutler.ai/v1alpha3, the
// meaning of their grants, and the manifests that the controller needs. It talks
// to no cluster. No grant has a default: what is not written admits nobody.
//
// +kubebuilder:object:generate=true
// +groupName=configbutler.ai
// +versionName=v1alpha3
package api

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The API's group and version.
const (
	Group   = "configbutler.ai"
	Version = "v1alpha3"
)

// GroupVersion is that of every kind here.
func GroupVersion() schema.GroupVersion { return schema.GroupVersion{Group: Group, Version: Version} }

// AddToScheme registers every kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion(),
		&GitProvider{}, &GitProviderList{},
		&GitBranch{}, &GitBranchList{},
		&KubeProvider{}, &KubeProviderList{},
		&GitTarget{}, &GitTargetList{},
		&WatchRule{}, &WatchRuleList{},
		&ClusterWatchRule{}, &ClusterWatchRuleList{},
		&GitReceiver{}, &GitReceiverList{},
		&CommitRequest{}, &CommitRequestList{},
		&FluxClaim{}, &FluxClaimList{},
		&ArgoCDClaim{}, &ArgoCDClaimList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion())
	return nil
}

// Ref names an object, in any namespace.
type Ref struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The default is the namespace of the object that refers.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
}

// From returns what the reference means when it is written in a namespace.
func (r Ref) From(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// LocalRef names an object in the same namespace.
type LocalRef struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// From returns what the reference means when it is written in a namespace.
func (r LocalRef) From(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: r.Name}
}
