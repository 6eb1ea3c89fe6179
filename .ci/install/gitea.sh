# shellcheck shell=bash
# A test starts its own Gitea on loopback. It stays off the PATH, since its package brings another git.
if [ -z "${GITEA:-}" ]; then
  [ -x .ci/tools/gitea/bin/gitea ] || micromamba create -y -q -p "$PWD/.ci/tools/gitea" -c conda-forge gitea
  export GITEA="$PWD/.ci/tools/gitea/bin/gitea"
fi
