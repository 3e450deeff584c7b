#!/bin/sh
# Generates pkg/platform/agents/wire from agents.proto.
set -eu
cd "$(dirname "$0")/../.."
"$(go -C hack/proto tool -n buf)" generate --template hack/proto/buf.gen.yaml --path pkg/platform/agents/wire .
