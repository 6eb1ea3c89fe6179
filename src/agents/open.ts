import type { AgentConfig } from "../config/config.js";
import type { Environment } from "../workers/environment.js";
import { acpAgent } from "./acp/agent.js";
import { claudeAgent } from "./claude/agent.js";
import { codexAgent } from "./codex/agent.js";
import { commandAgent } from "./command.js";
import type { Agent } from "./contract.js";

/** `own` is the environment in which the agent looks for its keys. */
export function openAgent(config: AgentConfig, own: Environment = process.env): Agent {
  const agent = ofKind(config, own);
  const sources = Object.values(config.credentials ?? {});
  return sources.length > 0 ? { ...agent, payer: `the account in ${sources.join(" and ")}` } : agent;
}

function ofKind(config: AgentConfig, own: Environment): Agent {
  if (config.kind === "command") return commandAgent(config.run);
  if (config.kind === "claude") return claudeAgent(config, own);
  if (config.kind === "codex") return codexAgent(config, own);
  return acpAgent(config);
}
