# shellcheck shell=bash
# The test of signed commits signs with an SSH key.
if ! command -v ssh-keygen >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq openssh-client
fi
