package server

// servicesOf lists what each add-on runs. Its manifests, which define the
// ServiceAccounts, are in pkg/lab/addons.go.
func servicesOf() map[string][]Service {
	return map[string][]Service{}
}
