#!/usr/bin/env bash
# Fails if `make generate` or `go mod tidy` would change anything.
set -euo pipefail

# A second index records the work tree, with whatever is not yet committed.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_INDEX_FILE="$scratch/index"
git add -A
before=$(git write-tree)
make generate
git add -A
git diff --cached --stat --exit-code "$before" || { echo "These were stale. Commit them." >&2; exit 1; }
go mod tidy -diff
go list -m all >/dev/null
