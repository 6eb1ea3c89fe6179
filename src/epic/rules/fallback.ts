import type { AgentRef, Author } from "../model/events.js";
import type { Epic, Limit } from "../model/state.js";
import type { Step } from "../model/steps.js";

/** How often an agent is probed that did not say when its limit resets. */
export const PROBE_EVERY_MS = 15 * 60_000;

/** A step's choice among its agents, at one moment. */
export interface Choosing {
  /** The role's own agent, and then the fallbacks. */
  lineup: AgentRef[];
  by: Author;
  ticket: string | null;
  step: Step;
  nowMs: number;
}

export function workerOf(author: Author): string | null {
  return author.kind === "worker" ? author.run : null;
}

/** The limit that the author's machine has met on the agent, if it has not answered since. */
export function limitOn({ limits }: Epic, { id }: AgentRef, by: Author): Limit | undefined {
  return limits.find(({ agent, worker }) => agent.id === id && worker === workerOf(by));
}

export function isProbeDue({ retryAt, at }: Pick<Limit, "retryAt" | "at">, nowMs: number): boolean {
  return retryAt === null && nowMs - Date.parse(at) >= PROBE_EVERY_MS;
}

/** The first agent that has no limit, or whose limit has reset. */
export function firstFree(epic: Epic, { lineup, by, ticket, step, nowMs }: Choosing): AgentRef | undefined {
  return lineup.find((agent) => {
    const limit = limitOn(epic, agent, by);
    // A step never goes straight back to the agent that refused it, or a reset time that is always past would stall it.
    return (
      !limit ||
      (!!limit.retryAt && Date.parse(limit.retryAt) <= nowMs && (limit.ticket !== ticket || limit.step !== step))
    );
  });
}

/** The limit to probe before the step begins: that of an agent which would be preferred to any that is free. */
export function dueProbe(epic: Epic, choosing: Choosing): Limit | undefined {
  const { lineup, by, nowMs } = choosing;
  if (lineup.length === 1) return undefined;
  const free = firstFree(epic, choosing);
  const preferred = free ? lineup.slice(0, lineup.indexOf(free)) : lineup;
  return preferred.flatMap((agent) => limitOn(epic, agent, by) ?? []).find((limit) => isProbeDue(limit, nowMs));
}

/** What the other agents of a step offer, once one has refused it. */
export interface Spares {
  /** One of them can be tried now. */
  isReady: boolean;
  /** The times at which their limits reset, where those are known. */
  resets: string[];
}

/** There are none without fallbacks. */
export function sparesOf(epic: Epic, choosing: Choosing, refused: AgentRef): Spares | undefined {
  const lineup = choosing.lineup.filter(({ id }) => id !== refused.id);
  if (lineup.length === 0) return undefined;
  const limits = lineup.flatMap((agent) => limitOn(epic, agent, choosing.by) ?? []);
  const isFree = firstFree(epic, { ...choosing, lineup }) !== undefined;
  return {
    isReady: isFree || limits.some((limit) => isProbeDue(limit, choosing.nowMs)),
    resets: limits.flatMap(({ retryAt }) => retryAt ?? []),
  };
}

export function earliest(times: (string | null | undefined)[]): string | null {
  return times.flatMap((time) => time ?? []).sort((a, b) => Date.parse(a) - Date.parse(b))[0] ?? null;
}

/** Who took a step, for a person. */
export function nameOf({ name, model }: AgentRef): string {
  return `${name} on ${model}`;
}
