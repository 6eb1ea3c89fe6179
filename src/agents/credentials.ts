import type { AgentConfig, Config } from "../config/config.js";
import { type Environment, inheritedBy } from "../workers/environment.js";
import { AGENT_KINDS } from "./kinds.js";

type Agents = Pick<Config, "roles" | "fallback">;

/** A name that a vendor gave, such as `ANTHROPIC_API_KEY`, and not one that a person made up to look like it. */
const VENDORS_NAME = /^[A-Z]+(_CODE)?_(API|AUTH|OAUTH|ACCESS)_(KEY|TOKEN)$/;

function agentsIn({ roles, fallback = [] }: Agents): AgentConfig[] {
  return [...Object.values(roles).map(({ agent }) => agent), ...fallback];
}

/** The variables that some agent's `credentials` take their values from. */
export function reservedVariables(config: Agents): string[] {
  return [...new Set(agentsIn(config).flatMap(({ credentials = {} }) => Object.values(credentials)))];
}

function isUsualKey({ kind }: AgentConfig, name: string): boolean {
  return AGENT_KINDS[kind].secrets?.test(name) ?? false;
}

/** Whether the agent pays with this variable, under its own name. */
function paysWith(agent: AgentConfig, name: string): boolean {
  const isOtherAccount = "auth" in agent && agent.auth === "api-key" && name.includes("_OAUTH_");
  return !agent.credentials && isUsualKey(agent, name) && !isOtherAccount;
}

/**
 * What to lay over Drover's environment so that a worker has no other agent's credentials. `undefined` removes a
 * variable. With no `agent`, the worker is a command such as `verify`.
 */
export function credentialsFor(config: Agents, own: Environment, agent?: AgentConfig): Environment {
  const reserved = reservedVariables(config);
  const rivals = !agent
    ? []
    : config.fallback?.length
      ? [agent, ...agentsIn(config)]
      : agent.credentials
        ? [agent]
        : [];
  const read = agentsIn(config).flatMap(({ credentials = {} }) => Object.keys(credentials));
  const isWithheld = (name: string): boolean => {
    const isOwn = agent !== undefined && paysWith(agent, name);
    if (reserved.includes(name)) return !(isOwn && (VENDORS_NAME.test(name) || read.includes(name)));
    return !isOwn && rivals.some((one) => isUsualKey(one, name));
  };
  // Drover's own tokens reach no agent, whatever the config says.
  const passable = inheritedBy(own, false);
  return Object.fromEntries([
    ...Object.keys(own).flatMap((name) => (isWithheld(name) ? [[name, undefined]] : [])),
    ...Object.entries(agent?.credentials ?? {}).map(([name, source]) => [name, passable[source]]),
  ]);
}

/** An agent must not start without a credential that it names: it would fall back on a login, and bill another account. */
export function whyKeyless({ credentials = {} }: AgentConfig, variables: Environment): string | undefined {
  const [, source] = Object.entries(credentials).find(([name]) => !variables[name]) ?? [];
  return source && `"credentials" in drover.yaml names ${source}, which is not set, or is one of Drover's own tokens.`;
}
