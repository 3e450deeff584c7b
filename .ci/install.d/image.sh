# shellcheck shell=sh
# Images are pushed to a real registry. Installing its package would start one.
if ! [ -x "$TOOLS/bin/docker-registry" ]; then
	unpacked=$(mktemp -d)
	(cd "$unpacked" && apt-get download docker-registry && dpkg -x ./*.deb .)
	cp "$unpacked/usr/bin/docker-registry" "$TOOLS/bin/"
	rm -rf "$unpacked"
fi
