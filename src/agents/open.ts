import type { AgentConfig } from "../config/config.js";
import { DroverError } from "../errors.js";
import { commandAgent } from "./command.js";
import type { Agent } from "./contract.js";

export function openAgent(config: AgentConfig): Agent {
  if (config.kind === "command") return commandAgent(config.run);
  throw new DroverError("usage", `The ${config.kind} agent is not available.`, "Use a command agent.");
}
