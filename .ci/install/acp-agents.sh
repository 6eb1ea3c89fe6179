# shellcheck shell=bash
# The tests run these copies of Gemini CLI, Qwen Code and OpenCode, and never one on the PATH.
# OpenCode's main package brings two builds of its program, so the one for this machine is named.
opencode_build=$(node -p 'process.platform + "-" + process.arch.replace("x64", "x64-baseline")')
acp_agents=(@google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4 "opencode@npm:opencode-$opencode_build@1.19.5")
if [ "$(cat .ci/tools/acp/installed 2>/dev/null)" != "${acp_agents[*]}" ]; then
  mkdir -p .ci/tools/acp
  npm install --prefix .ci/tools/acp --no-audit --no-fund --no-package-lock --omit=optional --ignore-scripts "${acp_agents[@]}"
  echo "${acp_agents[*]}" >.ci/tools/acp/installed
fi
