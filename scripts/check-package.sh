#!/usr/bin/env bash
# Installs Drover outside the checkout, from `npm pack` and from a git URL, and uses it as a user would.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export DROVER_STATE_DIR=$work/state npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true
most_megabytes=45

fail() {
  echo "check-package: $1" >&2
  exit 1
}

# A copy, so that uncommitted changes count and the checkout's dist/ is left alone.
# It takes dist/ along, which git ignores, so that `npm pack` builds only if that is out of date.
mkdir "$work/source" "$work/no-compiler"
tar -C "$checkout" --exclude=./{.git,node_modules,.ci/tools} -cf - . | tar -C "$work/source" -xf -
cd "$work/source"
git init --quiet
git add --all
git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --no-verify --message=Copy

ln -s "$checkout/node_modules" node_modules
mkdir -p dist
touch dist/stale.js
tarball=$work/$(npm pack --silent --pack-destination "$work")
rm node_modules
tar -tzf "$tarball" >"$work/packed"
if grep -q stale.js "$work/packed"; then fail "npm pack ships a stale file from dist/."; fi

# An optional native build fails in silence, so each of these also leaves a trace.
for tool in cc c++ gcc g++ clang clang++ make cmake python python3 cargo rustc; do
  printf '#!/bin/sh\necho %s >>"%s"\nexit 1\n' "$tool" "$work/compiled" >"$work/no-compiler/$tool"
  chmod +x "$work/no-compiler/$tool"
done

try_install() {
  echo "check-package: installing from the $1"
  mkdir "$work/$1"
  cd "$work/$1"
  echo '{ "private": true, "type": "module" }' >package.json
  PATH=$work/no-compiler:$PATH npm install --loglevel=error "$2"
  if [ -e "$work/compiled" ]; then fail "the install ran: $(sort -u "$work/compiled" | xargs)"; fi
  if find node_modules -name binding.gyp | grep .; then fail "a dependency builds native code."; fi
  megabytes=$(du -sm node_modules | cut -f1)
  echo "check-package: the install takes $megabytes MB"
  if ((megabytes > most_megabytes)); then
    fail "that is over $most_megabytes MB. Move a package to devDependencies, and only what is used of it is bundled."
  fi
  (cd node_modules/drover && find . -type f -not -path './node_modules/*' -exec cksum {} + | sort -k3) >files

  # The demo is slow, and the two installs must have the same bytes, so they share one.
  [ -e "$work/demo" ] || node_modules/.bin/drover demo "$work/demo" >demo.log 2>&1 || fail "drover demo failed: $(cat demo.log)"
  ln -s "$work/demo" demo
  # This loads every command.
  node_modules/.bin/drover --help >/dev/null

  # Only the compiler is the checkout's: types resolve from this folder.
  cp "$checkout/scripts/package/consumer.ts" .
  "$checkout/node_modules/.bin/tsc" --strict --exactOptionalPropertyTypes --skipLibCheck false \
    --module nodenext --target es2023 consumer.ts
  node consumer.js
}

try_install tarball "$tarball"
try_install git-url "git+file://$work/source"
diff "$work/tarball/files" "$work/git-url/files" || fail "the two installs differ."
echo "check-package: both installs work"
