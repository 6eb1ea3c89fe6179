# Copy this to .github/workflows/, commit drover.yaml, and set in the repository's settings:
#   variable DROVER_PACKAGE       the git URL or tarball URL that you install Drover from
#   secret   DROVER_GITHUB_TOKEN  may write contents, issues and pull requests, and read checks.
#                                 What the workflow's own token pushes would start none of your other workflows.
#   secret   ANTHROPIC_API_KEY
name: Drover

on:
  schedule:
    - cron: "17 * * * *"
    - cron: "47 7 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drover:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    concurrency: drover-${{ github.event.schedule == '47 7 * * *' && 'janitor' || 'drive' }}
    steps:
      - uses: actions/checkout@v4
        with:
          # Agents run on this machine, so no token is left on its disk.
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # Install what your own setup and verify need here.
      - name: Install Drover and the agent
        env:
          PACKAGE: ${{ vars.DROVER_PACKAGE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/tools" "${PACKAGE:?Set the variable DROVER_PACKAGE}" @anthropic-ai/claude-code
          echo "$RUNNER_TEMP/tools/node_modules/.bin" >>"$GITHUB_PATH"
      - name: Drive, or sweep
        env:
          GITHUB_TOKEN: ${{ secrets.DROVER_GITHUB_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          LINEAR_API_KEY: ${{ secrets.LINEAR_API_KEY }}
          DROVER_SLACK_SECRET: ${{ secrets.DROVER_SLACK_SECRET }}
          SCHEDULE: ${{ github.event.schedule }}
        run: |
          gh auth setup-git
          if [ "$SCHEDULE" = "47 7 * * *" ]; then exec drover janitor; fi
          # The disk goes with the job, so the driver is asked to push its work before the job's limit.
          exec timeout --preserve-status 340m drover drive --once
