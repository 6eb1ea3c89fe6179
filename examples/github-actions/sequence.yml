# Appends the volunteers' signed requests to the lease log. See docs/forks.md.
#
# It has a secret and may push, so it checks out nothing: of a fork, Drover reads one JSON file as data.
name: Sequence lease requests

on:
  schedule:
    - cron: "*/5 * * * *"
  workflow_dispatch:

permissions:
  contents: write

concurrency:
  group: drover-sequencer

jobs:
  sequence:
    # A volunteer's fork has a copy of this file too.
    if: vars.DROVER_PACKAGE != ''
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install Drover
        env:
          # A repository variable: the tarball URL of the version of Drover that you trust.
          DROVER_PACKAGE: ${{ vars.DROVER_PACKAGE }}
        run: npm install --global "$DROVER_PACKAGE"
      - name: Sequence
        env:
          # The identity file of an operator on the roster, from `drover lease keygen`.
          SEQUENCER_KEY: ${{ secrets.DROVER_SEQUENCER_KEY }}
          PUSH_TOKEN: ${{ github.token }}
        run: |
          export DROVER_IDENTITY="$RUNNER_TEMP/sequencer.json"
          (umask 077 && printenv SEQUENCER_KEY > "$DROVER_IDENTITY")
          remote="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          # The token goes to this repository alone, and never to a fork's host.
          credential="$(printf 'x-access-token:%s' "$PUSH_TOKEN" | base64 | tr -d '\n')"
          export GIT_CONFIG_COUNT=1
          export GIT_CONFIG_KEY_0="http.$remote.extraHeader"
          export GIT_CONFIG_VALUE_0="Authorization: Basic $credential"
          drover lease sequence --store "log+$remote"
