#!/usr/bin/env bash
# The main job, in a home of its own: your labs and your kubeconfig are not touched.
set -euo pipefail

home=$(mktemp -d)
export AGENTLAB_HOME="$home/labs" KUBECONFIG="$home/kubeconfig" KUBECACHEDIR="$home/cache"
cd "$home"
trap 'kubectl agentlab down --purge 2>/dev/null; rm -rf "$home"' EXIT

run() {
  printf '\n$ %s\n' "$*"
  "$@"
}

forbidden() {
  printf '\n$ %s\n' "$*"
  { "$@" 2>&1 || true; } | grep Forbidden
}

run kubectl agentlab up --tenants
run kubectl agentlab whoami --as-user dev
run kubectl --context agentlab-dev -n demo create configmap a
forbidden kubectl --context agentlab-dev -n default get secrets
run kubectl agentlab tenants-test
run kubectl agentlab rotate-keys
run kubectl reverser sync -A --repo ./state
run kubectl --context agentlab-dev -n demo label configmap a team=web
run kubectl reverser diff -A --repo ./state || [ $? = 1 ] # 1 is drift
run kubectl reverser sync -A --repo ./state
run git -C state --no-pager log --oneline
run kubectl agentlab down
