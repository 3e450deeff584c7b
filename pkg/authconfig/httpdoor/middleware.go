package httpdoor

import (
	"net/http"

	"github.com/agentlab/agentlab/pkg/authconfig"
)

// Middleware passes on the requests that decider allows, with the mutators'
// headers applied and the caller in authconfig.IdentityFrom. tenantOf names a
// request's tenant, and may be nil.
func Middleware(decider authconfig.Decider, tenantOf func(*http.Request) string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request := &authconfig.Request{Method: r.Method, Host: r.Host, Path: r.URL.RequestURI(), Headers: authconfig.HeadersFrom(r.Header)}
			if tenantOf != nil {
				request.Tenant = tenantOf(r)
			}
			if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
				request.PeerCertificates = r.TLS.VerifiedChains[0]
			}
			decision := decider.Decide(r.Context(), request)
			if !decision.Allowed() {
				refuse(w, decision)
				return
			}

			r = r.WithContext(authconfig.WithIdentity(r.Context(), decision.Identity))
			if len(decision.UpstreamHeaders) > 0 {
				r.Header = r.Header.Clone()
				setAll(r.Header, decision.UpstreamHeaders)
			}
			setAll(w.Header(), decision.ResponseHeaders)
			next.ServeHTTP(w, r)
		})
	}
}

func setAll(header http.Header, values map[string]string) {
	for name, value := range values {
		if value == "" {
			header.Del(name)
		} else {
			header.Set(name, value)
		}
	}
}

func refuse(w http.ResponseWriter, decision authconfig.Decision) {
	if decision.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	http.Error(w, decision.Message(), decision.HTTPStatus())
}
