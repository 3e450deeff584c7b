#!/usr/bin/env bash
# The main job, in a home of its own: your labs and your kubeconfig are not touched.
set -euo pipefail

home=$(mktemp -d) server=
export AGENTLAB_HOME="$home/labs" KUBECONFIG="$home/kubeconfig" KUBECACHEDIR="$home/cache"
trap 'kubectl agentlab down --purge 2>/dev/null; [ -z "$server" ] || kill "$server"; rm -rf "$home"' EXIT
go -C "$(dirname "$0")" build -o "$home/gitserver" ./gitserver
cd "$home"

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

# The controller mirrors to a remote, and names the person behind each change.
git init --quiet --bare --initial-branch=main remote.git
mkfifo address
./gitserver >address &
server=$!
read -r address <address
run kubectl agentlab install reverser
printf '\n$ %s\n' "kubectl reverser init -n demo --repo $address/remote.git | kubectl apply -f -"
kubectl reverser init -n demo --repo "$address/remote.git" | kubectl apply -f -
run kubectl -n demo wait gittarget/mirror --for condition=Ready
run kubectl --context agentlab-dev -n demo label configmap a team=shop --overwrite
run kubectl reverser commit mirror --context agentlab-dev -n demo -m "Hand a over to the shop"
run git -C remote.git --no-pager log --format='%h %ae %s'
[ "$(git -C remote.git log -1 --format=%ae)" = dev@lab.local ]
run kubectl reverser log configmap/a -n demo --repo remote.git
run kubectl agentlab down
