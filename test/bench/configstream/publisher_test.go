//go:build bench

package configstream_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	xdsserver "github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/agentlab/agentlab/pkg/authconfig/spec"
	"github.com/agentlab/agentlab/pkg/configstream"
	"github.com/agentlab/agentlab/pkg/configstream/wire"
	"github.com/agentlab/agentlab/test/harness"
)

// servePublisher prints its address. Then it publishes each line of its input,
// a spec in JSON, and prints when the call began and how long it took, both in
// nanoseconds. Another program that does the same can be compared.
func servePublisher(t *testing.T, role string) {
	newPublisher := ourPublisher
	if role == "xds" {
		newPublisher = xdsPublisher
	}
	server, publish := newPublisher(t.Context())
	listener := listen(t)
	go func() { _ = server.Serve(listener) }()
	fmt.Println(listener.Addr())

	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 2*configstream.MaxSize)
	for lines.Scan() {
		cfg := new(spec.AuthConfig)
		harness.Must(t, json.Unmarshal(lines.Bytes(), cfg))
		began := time.Now()
		err := publish(cfg)
		took := time.Since(began)
		harness.Must(t, err)
		fmt.Println(began.UnixNano(), took.Nanoseconds())
	}
}

func ourPublisher(context.Context) (*grpc.Server, func(*spec.AuthConfig) error) {
	server, broker := grpc.NewServer(configstream.GRPCServerOptions()...), configstream.NewBroker()
	configstream.NewServer(broker, func(context.Context) error { return nil }).Register(server)
	return server, func(cfg *spec.AuthConfig) error {
		_, err := broker.Publish(cfg)
		return err
	}
}

// oneSnapshot gives all nodes the same snapshot, which is the cache's best case.
type oneSnapshot struct{}

func (oneSnapshot) ID(*corev3.Node) string { return "all" }

// xdsPublisher carries the same JSON in go-control-plane's snapshot cache.
func xdsPublisher(ctx context.Context) (*grpc.Server, func(*spec.AuthConfig) error) {
	server, snapshots := grpc.NewServer(), cache.NewSnapshotCache(false, oneSnapshot{}, nil)
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(server, xdsserver.NewServer(ctx, snapshots, nil))
	return server, func(cfg *spec.AuthConfig) error {
		encoded, err := json.Marshal(cfg)
		if err != nil {
			return err
		}
		snapshot, err := cache.NewSnapshot(cfg.Version, map[resource.Type][]types.Resource{
			resource.ExtensionConfigType: {&corev3.TypedExtensionConfig{Name: "auth", TypedConfig: &anypb.Any{Value: encoded}}},
		})
		if err != nil {
			return err
		}
		return snapshots.SetSnapshot(ctx, "all", snapshot)
	}
}

// subscriber calls received for each snapshot, which it does not decode.
type subscriber func(ctx context.Context, conn *grpc.ClientConn, node string, received func()) error

func ourSubscriber(ctx context.Context, conn *grpc.ClientConn, node string, received func()) error {
	return configstream.StreamSnapshots(ctx, conn, configstream.Request{NodeID: node}, func(context.Context, configstream.Snapshot) error {
		received()
		return nil
	})
}

// generatedSubscriber is a client as protoc makes it.
func generatedSubscriber(ctx context.Context, conn *grpc.ClientConn, node string, received func()) error {
	stream, err := wire.NewConfigDiscoveryClient(conn).StreamAuthConfig(ctx, &wire.StreamAuthConfigRequest{NodeId: node})
	for err == nil {
		if _, err = stream.Recv(); err == nil {
			received()
		}
	}
	return err
}

// xdsSubscriber acknowledges each response, without which it would get no other.
func xdsSubscriber(ctx context.Context, conn *grpc.ClientConn, node string, received func()) error {
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).StreamAggregatedResources(ctx)
	if err != nil {
		return err
	}
	for request := (&discoveryv3.DiscoveryRequest{Node: &corev3.Node{Id: node}, TypeUrl: resource.ExtensionConfigType}); ; {
		if err := stream.Send(request); err != nil {
			return err
		}
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		received()
		request = &discoveryv3.DiscoveryRequest{TypeUrl: request.GetTypeUrl(), VersionInfo: response.GetVersionInfo(), ResponseNonce: response.GetNonce()}
	}
}
