# shellcheck shell=bash
# The release is installed with Krew, and its workflows are checked with actionlint.
[ -x "$TOOLS/bin/krew" ] || GOBIN="$TOOLS/bin" go install sigs.k8s.io/krew/cmd/krew@v0.5.0
if [ ! -x "$TOOLS/release/bin/actionlint" ]; then
  micromamba create -q -y -p "$TOOLS/release" -c conda-forge actionlint=1.7 shellcheck
fi
ln -sf "$TOOLS/release/bin/actionlint" "$TOOLS/release/bin/shellcheck" "$TOOLS/bin/"
