# shellcheck shell=bash
# Checks the workflow templates in examples/.
if ! command -v actionlint >/dev/null; then
  [ -x .ci/tools/actionlint/bin/actionlint ] || micromamba create -y -q -p "$PWD/.ci/tools/actionlint" -c conda-forge actionlint
  export PATH="$PATH:$PWD/.ci/tools/actionlint/bin"
fi
