# shellcheck shell=bash
# A git that knows reftable, for the tests that ask for it. It stays off the PATH, so the rest use the system's git.
if [ -z "${RECENT_GIT:-}" ]; then
  [ -x .ci/tools/git/bin/git ] || micromamba create -y -q -p "$PWD/.ci/tools/git" -c conda-forge 'git>=2.48'
  export RECENT_GIT="$PWD/.ci/tools/git/bin/git"
fi
