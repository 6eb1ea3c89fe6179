import type { AgentConfig } from "../config/config.js";
import { acpAgent } from "./acp/agent.js";
import { claudeAgent } from "./claude/agent.js";
import { codexAgent } from "./codex/agent.js";
import { commandAgent } from "./command.js";
import type { Agent } from "./contract.js";

export function openAgent(config: AgentConfig): Agent {
  if (config.kind === "command") return commandAgent(config.run);
  if (config.kind === "claude") return claudeAgent(config, process.env);
  if (config.kind === "codex") return codexAgent(config, process.env);
  return acpAgent(config);
}
