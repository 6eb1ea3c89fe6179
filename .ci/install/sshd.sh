# shellcheck shell=bash
# A test starts its own ssh server on loopback. RUNLEVEL keeps the package from starting the system's.
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
if [ ! -x /usr/sbin/sshd ]; then
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env RUNLEVEL=1 DEBIAN_FRONTEND=noninteractive apt-get install -y -qq openssh-server
fi
"${as_root[@]}" mkdir -p /run/sshd
