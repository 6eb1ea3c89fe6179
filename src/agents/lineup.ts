import type { AgentConfig, Config } from "../config/config.js";
import { shortDigest } from "../digest.js";
import type { Role } from "./roles.js";

/** One of the agents that a role may be given. */
export interface LinedUp {
  /** The same on each machine that has the same settings. A digest, since a command may hold a secret. */
  id: string;
  /** For a person. */
  name: string;
  agent: AgentConfig;
}

/** A role's own agent, and then the fallbacks. `root` is the checkout that the config was read from. */
export function lineupOf(
  { roles, fallback = [] }: Pick<Config, "roles" | "fallback">,
  role: Role,
  root?: string,
): LinedUp[] {
  const lineup: LinedUp[] = [];
  for (const [place, agent] of [roles[role].agent, ...fallback].entries()) {
    const rivals = lineup.filter((other) => idOf(other.agent, root) === idOf(agent, root));
    if (rivals.some((other) => modelsOf(other.agent) === modelsOf(agent))) continue;
    // A change of models leaves an agent the same one, unless that is all that tells two apart.
    const id = idOf(agent, root, rivals.length > 0 ? modelsOf(agent) : "");
    lineup.push({ id, name: place === 0 ? agent.kind : `${agent.kind} (fallback ${place})`, agent });
  }
  return lineup;
}

function idOf(agent: AgentConfig, root: string | undefined, models = ""): string {
  const run = agent.run?.map((word) => (root ? word.replace(root, ".") : word));
  const account = ["auth" in agent ? agent.auth : null, Object.entries(agent.credentials ?? {}).sort()];
  return shortDigest(JSON.stringify([agent.kind, run, account, models]), 12);
}

function modelsOf({ models }: AgentConfig): string {
  return JSON.stringify(Object.entries(models).sort());
}
