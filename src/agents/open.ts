import type { AgentConfig } from "../config/config.js";
import { claudeAgent } from "./claude/agent.js";
import { codexAgent } from "./codex/agent.js";
import { commandAgent } from "./command.js";
import type { Agent } from "./contract.js";

export function openAgent(config: AgentConfig): Agent {
  if (config.kind === "command") return commandAgent(config.run);
  return (config.kind === "claude" ? claudeAgent : codexAgent)(config, process.env);
}
