#!/bin/sh
# Generates pkg/configstream/wire from discovery.proto.
set -eu
cd "$(dirname "$0")/../.."
"$(go -C hack/proto tool -n buf)" generate --template hack/proto/buf.gen.yaml
