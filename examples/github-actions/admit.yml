# Turns away a fork's pull request before any verifier time is spent on it. See docs/forks.md.
#
# It runs on `pull_request`, where GitHub gives a fork's run no secrets and a token that can only read. A fork can
# edit this file in its own pull request, so this saves time and is no guard on merging.
name: Admit and verify

on:
  pull_request:
    types: [opened, edited, reopened, synchronize]

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: verify-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  admit:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      # The base's commit, so that the rules in drover.yaml are not the fork's.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install Drover
        env:
          # A repository variable: the tarball URL of the version of Drover that you trust.
          DROVER_PACKAGE: ${{ vars.DROVER_PACKAGE }}
        run: npm install --global "${DROVER_PACKAGE:?Set the repository variable DROVER_PACKAGE}"
      # Values reach the shell only as variables: a branch's name is text that a stranger chose.
      - name: Admit
        if: github.event.pull_request.head.repo.full_name != github.repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # The store that has your roster. With `none`, every owner is on trial.
          DROVER_STORE: ${{ vars.DROVER_STORE || 'none' }}
          NUMBER: ${{ github.event.pull_request.number }}
          BASE: ${{ github.event.pull_request.base.ref }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: >-
          drover forks admit "$NUMBER" --base "$BASE" --head "$HEAD"
          --repo "$GITHUB_REPOSITORY" --api-url "$GITHUB_API_URL"

  # The only job that runs the fork's code. Give it no secrets.
  verify:
    needs: admit
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Verify (put your own command here)
        run: npm ci && npm test
