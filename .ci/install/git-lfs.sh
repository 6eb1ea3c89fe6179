# shellcheck shell=bash
# The tests of large files run the real filter.
if ! command -v git-lfs >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq git-lfs
fi
