package lab

import "github.com/agentlab/agentlab/pkg/lab/config"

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
	return map[string]Addon{}
}
