# shellcheck shell=bash
# What the full tests of kubectl reverser run against: OpenSSH, sops and Gitea.

if [ ! -x /usr/sbin/sshd ] || ! command -v ssh-agent >/dev/null; then
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server openssh-client
fi
# sshd refuses to start as root without this folder.
mkdir -p /run/sshd

# Only the two programs go on PATH: the environment brings a git of its own.
if [ ! -x "$TOOLS/reverser/bin/sops" ] || [ ! -x "$TOOLS/reverser/bin/gitea" ]; then
  micromamba create -y -q -p "$TOOLS/reverser" -c conda-forge go-sops=3.13 gitea=1.25
fi
mkdir -p "$TOOLS/bin"
ln -sf "$TOOLS/reverser/bin/sops" "$TOOLS/reverser/bin/gitea" "$TOOLS/bin/"
