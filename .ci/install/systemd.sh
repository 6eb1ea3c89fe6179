# shellcheck shell=bash
# systemd-analyze checks the unit templates in examples/. No service is started.
if ! command -v systemd-analyze >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends systemd
fi
