package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"golang.org/x/oauth2"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// Service is a program that would be a Deployment on a cluster with nodes, and
// is a goroutine here.
type Service struct {
	Name string
	// The service has this ServiceAccount's rights and no others.
	Namespace, ServiceAccount string
	// Ports maps the name of each endpoint to its default port.
	Ports map[string]int
	// Run serves until ctx ends, and calls Environment.Ready when it can serve.
	Run func(ctx context.Context, env Environment) error
}

// Environment is what a pod would give a service.
type Environment struct {
	Config *rest.Config
	// Listeners has a plain TCP listener on loopback for each of Service.Ports.
	Listeners map[string]net.Listener
	// Endpoints has the address of each endpoint that the lab has so far, which
	// includes those of the services listed before this one.
	Endpoints map[string]string
	// Issuer is the URL of the lab's Dex.
	Issuer string
	// TLS serves the lab's certificate, which the PEM in CA verifies.
	TLS   *tls.Config
	CA    []byte
	Log   *slog.Logger
	Ready func()
}

// actingAs returns a configuration whose tokens are the service's ServiceAccount's.
func (s Service) actingAs(ctx context.Context, admin *rest.Config) (*rest.Config, error) {
	client, err := corev1client.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(admin)
	config.ContentType = "" // the server's own is protobuf, which custom resources lack
	config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedTokenSource(
		accountTokens{ctx, client.ServiceAccounts(s.Namespace), s.ServiceAccount})))
	return config, nil
}

type accountTokens struct {
	life     context.Context
	accounts corev1client.ServiceAccountInterface
	name     string
}

func (a accountTokens) Token() (*oauth2.Token, error) {
	granted, err := a.accounts.CreateToken(a.life, a.name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return &oauth2.Token{AccessToken: granted.Status.Token, Expiry: granted.Status.ExpirationTimestamp.Add(-5 * time.Minute)}, nil
}
