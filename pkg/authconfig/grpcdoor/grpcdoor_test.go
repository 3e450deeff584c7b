package grpcdoor_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
	"github.com/agentlab/agentlab/pkg/authconfig/grpcdoor"
)

// echo ends each call with what its handler could see.
type echo struct {
	grpc_health_v1.UnimplementedHealthServer
}

func seen(ctx context.Context) error {
	identity, _ := authconfig.IdentityFrom(ctx)
	return status.Error(codes.Aborted, fmt.Sprint(identity.Source, " ",
		metadata.ValueFromIncomingContext(ctx, "x-user"), metadata.ValueFromIncomingContext(ctx, "x-api-key")))
}

func (echo) Check(ctx context.Context, _ *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	return nil, seen(ctx)
}

func (echo) Watch(_ *grpc_health_v1.HealthCheckRequest, stream grpc_health_v1.Health_WatchServer) error {
	return seen(stream.Context())
}

func TestInterceptorsGuardCallsAndStreams(t *testing.T) {
	ca := authtest.NewCA(t, "ca")
	var holder authconfig.Holder
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(ca.ServerTLS())),
		grpc.UnaryInterceptor(grpcdoor.UnaryInterceptor(&holder, nil)), grpc.StreamInterceptor(grpcdoor.StreamInterceptor(&holder, nil)))
	grpc_health_v1.RegisterHealthServer(server, echo{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	expect := func(key string, code codes.Code, message string, certificate ...tls.Certificate) {
		t.Helper()
		conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(credentials.NewTLS(ca.ClientTLS(certificate...))))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		client, ctx := grpc_health_v1.NewHealthClient(conn), metadata.AppendToOutgoingContext(t.Context(), "x-api-key", key, "x-user", "admin")
		var header metadata.MD
		_, callErr := client.Check(ctx, nil, grpc.Header(&header))
		stream, streamErr := client.Watch(ctx, nil)
		if streamErr == nil {
			_, streamErr = stream.Recv()
		}
		for _, err := range []error{callErr, streamErr} {
			if got := status.Convert(err); got.Code() != code || got.Message() != message {
				t.Errorf("%q: got %v, want %s: %s", key, err, code, message)
			}
		}
		if (len(header.Get("x-seen-as")) == 1) != (code == codes.Aborted) {
			t.Errorf("%q: the response's headers are %v", key, header)
		}
	}

	expect("dev-key", codes.Unavailable, "service unavailable")
	holder.Swap(authtest.Engine(t, authtest.DoorPolicy))
	expect("dev-key", codes.PermissionDenied, "forbidden") // The host is not api.test.

	cfg, _ := authtest.Parse(authtest.DoorPolicy)
	cfg.Hosts = []string{"127.0.0.1"}
	cfg.Authorizers = append(cfg.Authorizers, authconfig.Module{Type: "cel", Config: map[string]any{"expression": `request.path.startsWith("/grpc.health.v1.Health/")`}})
	holder.Swap(authtest.Compile(t, cfg))
	expect("dev-key", codes.Aborted, "keys [dev] []")
	expect("", codes.Aborted, "certificates [dev] []", ca.Client("dev"))
	expect("viewer-key", codes.PermissionDenied, "forbidden")
	expect("", codes.Unauthenticated, "unauthenticated")
}
