// Package labprovider describes a lab's Dex as an IdentityProvider, so that one
// AuthConfig works in every lab, whatever its ports and its CA.
package labprovider

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/agentlab/agentlab/pkg/authconfig/spec"
	"github.com/agentlab/agentlab/pkg/services/configapi"
)

// Apply makes or updates the IdentityProvider "lab". ca verifies Dex.
func Apply(ctx context.Context, config *rest.Config, ca []byte) error {
	issuer, err := issuerURL(ctx, config)
	if err != nil {
		return fmt.Errorf("reading Dex's configuration: %w", err)
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	resource := configapi.IdentityProviders()
	provider := &unstructured.Unstructured{Object: map[string]any{"spec": spec.IdentityProvider{IssuerURL: issuer, TrustedCAs: string(ca)}}}
	provider.SetGroupVersionKind(resource.GroupVersion().WithKind("IdentityProvider"))
	provider.SetName(configapi.LabProvider)
	_, err = client.Resource(resource).Apply(ctx, provider.GetName(), provider, metav1.ApplyOptions{FieldManager: "configstream", Force: true})
	return err
}

func issuerURL(ctx context.Context, config *rest.Config) (string, error) {
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return "", err
	}
	secret, err := client.Secrets("dex").Get(ctx, "dex-config", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	var dex struct {
		Issuer string `json:"issuer"`
	}
	err = yaml.Unmarshal(secret.Data["config.yaml"], &dex)
	return dex.Issuer, err
}
