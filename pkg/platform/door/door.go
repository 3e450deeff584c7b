// Package door establishes whom a request is from. The AuthConfig engine lets
// it in, and the claims that the engine verified make the person that
// authz.PersonFrom returns.
package door

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/grpcdoor"
	"github.com/agentlab/agentlab/pkg/authconfig/httpdoor"
	"github.com/agentlab/agentlab/pkg/platform/authz"
)

// HTTP passes on the requests that policy allows and that are from a person.
// Shadow mode lets in no stranger, since RBAC has to be asked about somebody.
func HTTP(policy authconfig.Decider, next http.Handler) http.Handler {
	return httpdoor.Middleware(policy, nil)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, err := withPerson(r.Context(), r.Header.Values("Authorization"))
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "unauthenticated: "+err.Error(), http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	}))
}

// GRPC is HTTP for a server whose calls are all unary.
func GRPC(policy authconfig.Decider) grpc.ServerOption {
	return grpc.ChainUnaryInterceptor(grpcdoor.UnaryInterceptor(policy, nil),
		func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			ctx, err := withPerson(ctx, metadata.ValueFromIncomingContext(ctx, "authorization"))
			if err != nil {
				return nil, status.Error(codes.Unauthenticated, err.Error())
			}
			return next(ctx, request)
		})
}

func withPerson(ctx context.Context, authorization []string) (context.Context, error) {
	var claims map[string]any
	if identity, ok := authconfig.IdentityFrom(ctx); ok {
		claims = identity.Claims
	}
	var token string
	if len(authorization) == 1 {
		if scheme, rest, _ := strings.Cut(strings.TrimSpace(authorization[0]), " "); strings.EqualFold(scheme, "Bearer") {
			token = strings.TrimSpace(rest)
		}
	}
	person, err := authz.PersonOf(claims, token)
	return authz.WithPerson(ctx, person), err
}
