package configstream

import (
	"bytes"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// snapshotCodec reads an AuthConfigSnapshot into a Snapshot with one copy.
// gRPC's own codec makes two, and its buffer pool has no size between 32 KB and
// 1 MB, so it clears a megabyte for a message of 64 KB.
type snapshotCodec struct{ encoding.CodecV2 }

func withSnapshotCodec() grpc.CallOption {
	return grpc.ForceCodecV2(snapshotCodec{encoding.GetCodecV2(protocodec.Name)})
}

func (snapshotCodec) Unmarshal(data mem.BufferSlice, into any) error {
	snapshot := into.(*Snapshot)
	// Join, unlike make, does not clear what it is about to fill.
	parts := make([][]byte, 0, 8)
	for _, buffer := range data {
		parts = append(parts, buffer.ReadOnlyData())
	}
	for rest := bytes.Join(parts, nil); len(rest) > 0; {
		number, kind, length := protowire.ConsumeField(rest)
		if length < 0 {
			return protowire.ParseError(length)
		}
		_, _, tagLength := protowire.ConsumeTag(rest)
		value := rest[tagLength:length]
		switch {
		case number == 1 && kind == protowire.VarintType:
			snapshot.Version, _ = protowire.ConsumeVarint(value)
		case number == 2 && kind == protowire.BytesType:
			snapshot.spec, _ = protowire.ConsumeBytes(value)
		case number == 100 && kind == protowire.VarintType:
			flag, _ := protowire.ConsumeVarint(value)
			snapshot.withdrawn = protowire.DecodeBool(flag)
		}
		rest = rest[length:]
	}
	return nil
}
