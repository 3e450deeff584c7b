# shellcheck shell=sh
# The forward-auth door is tested behind nginx's auth_request.
if ! [ -x /usr/sbin/nginx ]; then
	DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nginx-light
fi
ln -sf /usr/sbin/nginx "$TOOLS/bin/nginx"
