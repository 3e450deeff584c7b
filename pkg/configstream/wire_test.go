package configstream_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/agentlab/agentlab/pkg/configstream"
)

// These tests spell out the bytes, and use none of the generated code, so they
// fail if the format moves away from what other programs speak.
const (
	requestBytes  = "\x0a\x04node"
	specJSON      = `{"version":"a","identifiers":null,"authorizers":null}`
	snapshotBytes = "\x08\x01\x12\x35" + specJSON
)

type bytesCodec struct{}

func (bytesCodec) Name() string                        { return "proto" }
func (bytesCodec) Marshal(message any) ([]byte, error) { return []byte(message.(string)), nil }
func (bytesCodec) Unmarshal(data []byte, message any) error {
	*message.(*string) = string(data)
	return nil
}

func TestAnotherProgramsClientWorksWithOurServer(t *testing.T) {
	broker := configstream.NewBroker()
	publish(t, broker, labelled("a"))
	conn := dial(t, serve(t, configstream.NewServer(broker, allowAll)).address)
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true},
		"/lightweightauth.v1.ConfigDiscovery/StreamAuthConfig", grpc.ForceCodec(bytesCodec{}))
	if err == nil {
		err = stream.SendMsg(requestBytes)
	}
	var got string
	if err == nil {
		err = stream.RecvMsg(&got)
	}
	if err != nil || got != snapshotBytes {
		t.Errorf("got %q, %v", got, err)
	}
}

// serveForeign has StreamAuthConfig alone, and sends messages as they are.
func serveForeign(t *testing.T, messages ...string) string {
	handler := func(_ any, stream grpc.ServerStream) error {
		var request string
		if err := stream.RecvMsg(&request); err != nil || request != requestBytes {
			return status.Errorf(codes.InvalidArgument, "got %q, %v", request, err)
		}
		for _, message := range messages {
			if err := stream.SendMsg(message); err != nil {
				return err
			}
		}
		<-stream.Context().Done()
		return nil
	}
	return serveAt(t, "127.0.0.1:0", func(registrar grpc.ServiceRegistrar) {
		registrar.RegisterService(&grpc.ServiceDesc{
			ServiceName: "lightweightauth.v1.ConfigDiscovery",
			Streams:     []grpc.StreamDesc{{StreamName: "StreamAuthConfig", ServerStreams: true, Handler: handler}},
		}, nil)
	}, grpc.ForceServerCodec(bytesCodec{})).address
}

func TestOurClientsWorkWithAnotherProgramsServer(t *testing.T) {
	address := serveForeign(t, snapshotBytes)
	stream(t, dial(t, address)).expect(t, "a")
	follow(t, address, configstream.FollowOptions{Request: configstream.Request{NodeID: "node"}}, nil).expect(t, "a")

	named := follow(t, address, configstream.FollowOptions{Request: configstream.Request{NodeID: "node", Name: "demo/lab"}, Disconnected: giveUp}, nil)
	if err := next(t, named.ended); !strings.Contains(err.Error(), "cannot pick an AuthConfig by name") {
		t.Errorf("got %v", err)
	}
}

func TestStreamRefusesASnapshotWithAKeyThatItWouldDrop(t *testing.T) {
	sub := stream(t, dial(t, serveForeign(t, "\x08\x01\x12\x0a"+`{"deny":1}`)))
	if err := next(t, sub.ended); err == nil || !strings.Contains(err.Error(), `unknown field "deny"`) {
		t.Errorf("got %v", err)
	}
}
