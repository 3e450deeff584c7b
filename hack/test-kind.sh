#!/usr/bin/env bash
# Runs the end-to-end tests on kind: the scripts with a "# kind:" line, and the Go tests in files with
# the build tag kind. `make test-kind` builds the programs first.
#
#   hack/test-kind.sh [PACKAGE...]   default: every package that has either
#   RUN=REGEXP                       what go test gets as -run, in the place of those tests
#   OFFLINE_KIND=1                   use hack/offline-kind, and look for no other engine
#   AGENTLAB_NODE_IMAGE=IMAGE        with the machine's own engine, another node than kind's default
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${AGENTLAB_TEST_SHARED_HOME:-} ]]; then
  AGENTLAB_TEST_SHARED_HOME=$(cd "$(mktemp -d)" && pwd -P)
  export AGENTLAB_TEST_SHARED_HOME
  # These download the modules that the tests build from. Under hack/offline-kind there is no network.
  go list -tags kind -test -deps ./test/... >/dev/null
  go list -C hack/dex -deps github.com/dexidp/dex/cmd/dex >/dev/null
  exec hack/with-kind.sh hack/test-kind.sh "$@"
fi

export AGENTLAB_DRIVER=kind AGENTLAB_TEST_BUILT=1
# shellcheck disable=SC2329 # The trap calls it.
purge() {
  AGENTLAB_HOME=$AGENTLAB_TEST_SHARED_HOME KUBECONFIG=$AGENTLAB_TEST_SHARED_HOME/kubeconfig \
    bin/kubectl-agentlab down --purge --lab agentlab 2>/dev/null && rm -rf "$AGENTLAB_TEST_SHARED_HOME"
}
trap purge EXIT

tagged() { git grep -l --untracked -E '^//go:build.*\<kind\>' -- "$1*_test.go" ':!test/bench' || true; }
scripted() { git grep -l --untracked -E "^# kind: ($1)\$" -- "$2*.txtar" || true; }
packages_of() { sed -E 's#/testdata/.*##; s#/[^/]*_test.go$##'; }

# A test with a cluster of its own purges the shared one, so those go first.
packages=("${@#./}")
if ((!$#)); then
  read -ra packages <<<"$({ scripted own '' && tagged '' && scripted shared ''; } | packages_of | awk '!seen[$0]++' | xargs)"
fi

status=0
for package in "${packages[@]}"; do
  tests=$(tagged "${package%/}/" | xargs grep -hoE '^func Test\w+\(t' /dev/null | sed -E 's/func (\w+).*/^\1$/' || true)
  [[ -z $(scripted 'own|shared' "${package%/}/") ]] || tests+=' Scripts'
  go test -count=1 -timeout 40m -tags kind -run "${RUN:-$(xargs <<<"$tests" | tr ' ' '|')}" "./$package" || status=1
done
exit $status
