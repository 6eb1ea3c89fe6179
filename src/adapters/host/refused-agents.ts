import { join } from "node:path";
import { z } from "zod";
import { AGENT_KINDS } from "../../agents/kinds.js";
import { TIERS } from "../../agents/roles.js";
import type { AgentConfig } from "../../config/config.js";
import { replaceIfRoom } from "../../disk.js";
import { textOf } from "../../files.js";

// An agent's command may hold a secret, and a command from the journal must never be run. So the journal has only a
// digest of the agent that was refused, and its settings stay on this machine, for a probe after drover.yaml has changed.

const saved = z.object({
  version: z.literal(1),
  agent: z.looseObject({ kind: z.enum(Object.keys(AGENT_KINDS)), models: z.record(z.enum(TIERS), z.string()) }),
});

function pathOf(home: string, id: string): string {
  return join(home, "refused", `${id}.json`);
}

export function rememberRefused(home: string, id: string, agent: AgentConfig): void {
  replaceIfRoom(pathOf(home, id), JSON.stringify({ version: 1, agent }));
}

export function refusedAgent(home: string, id: string): AgentConfig | undefined {
  try {
    return saved.parse(JSON.parse(textOf(pathOf(home, id)))).agent as AgentConfig;
  } catch {
    return undefined;
  }
}
