package configstream

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
)

// An idle connection is pinged after pingInterval, the shortest that gRPC
// allows a client, and given up when the answer takes pingTimeout.
const (
	pingInterval = 10 * time.Second
	pingTimeout  = 5 * time.Second
)

// GRPCServerOptions are the settings for a grpc.Server that hosts a Server.
// They accept Follow's keepalives, and find subscribers that died silently.
func GRPCServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval + pingTimeout, Timeout: pingTimeout}),
		// A large snapshot goes out in one write, from a buffer that an idle
		// connection does not hold. Subscribers send little.
		grpc.WriteBufferSize(128 << 10), grpc.ReadBufferSize(4 << 10),
	}
}

func followDialOptions(pause Backoff) []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		// gRPC's own pause between connections would grow to two minutes.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: pause.Min, Multiplier: 2, Jitter: 0.5, MaxDelay: pause.Max},
			MinConnectTimeout: 2 * pingTimeout,
		}),
	}
}
