# shellcheck shell=bash
# The sandbox preset's tests run the real bubblewrap, and the tests of workers look for strays with ps.
if ! command -v bwrap >/dev/null || ! command -v ps >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq bubblewrap procps
fi
