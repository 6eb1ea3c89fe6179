# shellcheck shell=bash
# The tests start their own PostgreSQL servers from these programs.
if ! command -v initdb >/dev/null && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
  if command -v micromamba >/dev/null; then
    [ -x .ci/tools/postgres/bin/initdb ] || micromamba create -y -q -p "$PWD/.ci/tools/postgres" -c conda-forge postgresql
    export PATH="$PATH:$PWD/.ci/tools/postgres/bin"
  else
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql
  fi
fi
