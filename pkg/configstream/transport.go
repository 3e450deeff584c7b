package configstream

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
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

// snapshotCodec is gRPC's protobuf codec without its buffer pool, which has no
// size between 32 KB and 1 MB and so clears a megabyte for a 64 KB message.
type snapshotCodec struct{ encoding.CodecV2 }

func withSnapshotCodec() grpc.CallOption {
	return grpc.ForceCodecV2(snapshotCodec{encoding.GetCodecV2(protocodec.Name)})
}

func (snapshotCodec) Unmarshal(data mem.BufferSlice, message any) error {
	buffer := data.MaterializeToBuffer(mem.NopBufferPool{})
	defer buffer.Free()
	return proto.Unmarshal(buffer.ReadOnlyData(), message.(proto.Message))
}
