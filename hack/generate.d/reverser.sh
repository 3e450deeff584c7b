#!/bin/sh
# Generates the deep copies, the CRDs and the manager role from pkg/reverser/api.
set -eu
cd "$(dirname "$0")/../.."
"$(go -C hack/controller-gen tool -n controller-gen)" object crd rbac:roleName=gitops-reverser-manager \
	paths=./pkg/reverser/api output:crd:dir=pkg/reverser/api/manifests output:rbac:dir=pkg/reverser/api/manifests
