# shellcheck shell=bash
# The server that keeps the controller's resume cursors in the full tests.

if [ ! -x "$TOOLS/valkey/bin/valkey-server" ]; then
  micromamba create -y -q -p "$TOOLS/valkey" -c conda-forge valkey-server=9
fi
mkdir -p "$TOOLS/bin"
ln -sf "$TOOLS/valkey/bin/valkey-server" "$TOOLS/bin/"
