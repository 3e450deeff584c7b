package lab

import (
	"github.com/agentlab/agentlab/pkg/lab/config"
	"github.com/agentlab/agentlab/pkg/services/configapi"
)

// Addon is an optional part of a lab. What it runs is in
// pkg/lab/embedded/server/addons.go.
type Addon struct {
	Summary string
	// Manifests returns its CRDs, namespace, ServiceAccounts and RBAC. Uninstalling
	// keeps CRDs and namespaces, so the user's objects stay.
	Manifests func(config.Config) ([]byte, error)
	// Endpoints names the addresses that `status` shows.
	Endpoints []string
}

// Addons lists the add-ons by name.
func Addons() map[string]Addon {
	return map[string]Addon{
		"configstream": {
			Summary: "Stream AuthConfigs to gateways, and run a gateway that enforces " + configapi.LabAuthConfig,
			Manifests: func(config.Config) ([]byte, error) {
				return []byte(configapi.Manifests + "---\n" + configapi.LabManifests), nil
			},
			Endpoints: []string{"configstream", "configstream-admin", "gateway", "gateway-envoy"},
		},
	}
}
