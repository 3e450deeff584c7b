package agents

import (
	"crypto/x509"
	"net/http"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/agentlab/agentlab/pkg/platform/egress"
	"github.com/agentlab/agentlab/pkg/platform/platformapi"
)

const knownWays = 256

// ways has a transport for each tenant, so that none reuses a connection that
// only another was allowed to make.
type ways struct {
	guard   egress.Guard
	roots   func() *x509.CertPool
	trusted http.RoundTripper
	tenants *lru.Cache[string, *http.Transport]
}

func newWays(guard egress.Guard, ca []byte) *ways {
	// Reading the system's CAs takes longer than the rest of the start.
	w := &ways{guard: guard, roots: sync.OnceValue(func() *x509.CertPool { return platformapi.Roots(ca) })}
	w.trusted = lazyTransport(sync.OnceValue(func() *http.Transport { return guard.Trusted(w.roots()) }))
	// It refuses only a size below 1.
	w.tenants, _ = lru.NewWithEvict(knownWays, func(_ string, unused *http.Transport) { unused.CloseIdleConnections() })
	return w
}

func (w *ways) of(namespace string) http.RoundTripper {
	transport, ok := w.tenants.Get(namespace)
	if !ok {
		transport = w.guard.Transport(namespace, w.roots())
		w.tenants.Add(namespace, transport)
	}
	return transport
}

type lazyTransport func() *http.Transport

func (l lazyTransport) RoundTrip(r *http.Request) (*http.Response, error) { return l().RoundTrip(r) }
