# Paths are relative to the repository's root, where hack/generate.d runs buf.
version: v2
inputs:
  - directory: .
    paths: [pkg/configstream/wire]
plugins:
  - local: [go, -C, hack/proto, tool, protoc-gen-go]
    out: .
    opt: paths=source_relative
  - local: [go, -C, hack/proto, tool, protoc-gen-go-grpc]
    out: .
    opt: paths=source_relative
