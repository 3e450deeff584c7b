package server

import (
	"context"

	"github.com/agentlab/agentlab/pkg/configstream"
	"github.com/agentlab/agentlab/pkg/services/configapi"
	"github.com/agentlab/agentlab/pkg/services/configclient"
	"github.com/agentlab/agentlab/pkg/services/configserver"
	"github.com/agentlab/agentlab/pkg/services/gateway"
	"github.com/agentlab/agentlab/pkg/services/labprovider"
)

// servicesOf lists what each add-on runs. Its manifests, which define the
// ServiceAccounts, are in pkg/lab/addons.go.
func servicesOf() map[string][]Service {
	return map[string][]Service{
		"configstream": {
			{
				Name: "configstream", Namespace: configapi.Namespace, ServiceAccount: "configstream",
				Ports: map[string]int{"configstream": 32090, "configstream-admin": 32091}, Run: runConfigstream,
			},
			{
				Name: "gateway", Namespace: configapi.Namespace, ServiceAccount: "gateway",
				Ports: map[string]int{"gateway": 32080, "gateway-envoy": 32081}, Run: runGateway,
			},
		},
	}
}

func runConfigstream(ctx context.Context, env Environment) error {
	if err := labprovider.Apply(ctx, env.Config, env.Issuer, env.CA); err != nil {
		return err
	}
	return configserver.Run(ctx, configserver.Options{
		Cluster: env.Config, Default: configapi.LabAuthConfig, TrustedCAs: string(env.CA),
		Listener: env.Listeners["configstream"], Admin: env.Listeners["configstream-admin"], TLS: env.TLS,
		Announce: configserver.Announcement{Address: env.Endpoints["configstream"], CA: string(env.CA)},
		Log:      env.Log, Started: env.Ready,
	})
}

func runGateway(ctx context.Context, env Environment) error {
	return gateway.Run(ctx, gateway.Options{
		Configstream: configclient.Endpoint{Addresses: []string{env.Endpoints["configstream"]}, CA: env.CA, Credentials: env.Config},
		Request:      configstream.Request{NodeID: "lab-gateway"},
		HTTP:         env.Listeners["gateway"], Envoy: env.Listeners["gateway-envoy"], TrustedCAs: string(env.CA),
		Log: env.Log, Started: env.Ready,
	})
}
