// Package grpcdoor guards a gRPC server with an AuthConfig engine. A call is
// decided as the HTTP/2 request that it is: a POST to /package.Service/Method,
// with its metadata as headers. A stream is decided once, when it opens.
package grpcdoor

import (
	"context"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/agentlab/agentlab/pkg/authconfig"
)

// UnaryInterceptor passes on the calls that decider allows, with the mutators'
// headers in their metadata and the caller in authconfig.IdentityFrom.
// tenantOf names a call's tenant, and may be nil.
func UnaryInterceptor(decider authconfig.Decider, tenantOf func(context.Context) string) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, message any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		ctx, err := admit(ctx, decider, tenantOf, info.FullMethod)
		if err != nil {
			return nil, err
		}
		return handler(ctx, message)
	}
}

// StreamInterceptor is UnaryInterceptor for streams. A server needs both.
func StreamInterceptor(decider authconfig.Decider, tenantOf func(context.Context) string) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		ctx, err := admit(stream.Context(), decider, tenantOf, info.FullMethod)
		if err != nil {
			return err
		}
		return handler(server, admittedStream{ServerStream: stream, ctx: ctx})
	}
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admittedStream) Context() context.Context { return s.ctx }

func admit(ctx context.Context, decider authconfig.Decider, tenantOf func(context.Context) string, method string) (context.Context, error) {
	incoming, ok := metadata.FromIncomingContext(ctx) // A copy, so ours to change.
	if !ok {
		incoming = metadata.MD{}
	}
	request := &authconfig.Request{Method: http.MethodPost, Path: method, Headers: authconfig.HeadersFrom(incoming)}
	request.Host = request.Headers[":authority"]
	if tenantOf != nil {
		request.Tenant = tenantOf(ctx)
	}
	if caller, ok := peer.FromContext(ctx); ok {
		if info, ok := caller.AuthInfo.(credentials.TLSInfo); ok && len(info.State.VerifiedChains) > 0 {
			request.PeerCertificates = info.State.VerifiedChains[0]
		}
	}
	decision := decider.Decide(ctx, request)
	if !decision.Allowed() {
		return nil, status.Error(codeOf(decision), decision.Message())
	}

	for name, value := range decision.UpstreamHeaders {
		if value == "" {
			incoming.Delete(name)
		} else {
			incoming.Set(name, value)
		}
	}
	if len(decision.ResponseHeaders) > 0 {
		if err := grpc.SetHeader(ctx, metadata.New(decision.ResponseHeaders)); err != nil {
			return nil, err
		}
	}
	return authconfig.WithIdentity(metadata.NewIncomingContext(ctx, incoming), decision.Identity), nil
}

func codeOf(decision authconfig.Decision) codes.Code {
	switch decision.Status {
	case http.StatusBadRequest:
		return codes.InvalidArgument
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	case http.StatusTooManyRequests:
		return codes.ResourceExhausted
	case http.StatusServiceUnavailable:
		return codes.Unavailable
	default:
		return codes.Internal
	}
}
