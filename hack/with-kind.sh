#!/usr/bin/env bash
# Runs a command where kind works: with the machine's own engine, or else with hack/offline-kind.
# AGENTLAB_NODE_IMAGE and KIND_NODE_IMAGE then name the node's image, or are empty for kind's default.
set -euo pipefail
offline=$(dirname "$0")/offline-kind

has_engine() {
  docker version >/dev/null 2>&1 && return
  # The Podman that offline-kind installed has no registry to pull from.
  podman info >/dev/null 2>&1 && [[ -z $(podman images -q localhost/offline-kind/node) ]]
}

if [[ -z ${OFFLINE_KIND:-} ]] && has_engine; then
  KIND_NODE_IMAGE=${AGENTLAB_NODE_IMAGE:-} exec "$@"
fi
AGENTLAB_NODE_IMAGE=$("$offline" build)
export AGENTLAB_NODE_IMAGE
exec "$offline" run "$@"
