# shellcheck shell=bash
# The tests run these copies of Claude Code and Codex, and never one on the PATH.
agent_clis=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3)
if [ "$(cat .ci/tools/agents/installed 2>/dev/null)" != "${agent_clis[*]}" ]; then
  mkdir -p .ci/tools/agents
  npm install --prefix .ci/tools/agents --no-audit --no-fund --no-package-lock "${agent_clis[@]}"
  echo "${agent_clis[*]}" >.ci/tools/agents/installed
fi
