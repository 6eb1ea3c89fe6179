import type { AgentOutcome } from "../../agents/contract.js";
import { type AgentRef, type EventOf, MOST_SPENT } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Casting } from "./tiers.js";

/** The record of an agent's run. There is none if the agent could not start, and so cost nothing. */
export function spending(
  policy: Policy,
  ticket: string | null,
  { role, tier, agent }: Casting & { agent: AgentRef },
  outcome: AgentOutcome,
  commits: string[] = [],
): EventOf<"spent">[] {
  const { tokens, usd } = outcome.usage;
  if (outcome.kind === "environment" && !tokens && !usd && commits.length === 0) return [];
  const answered = outcome.kind === "result" && outcome.result.status !== "capacity";
  const unpriced = answered && usd === null && policy.budget.usd !== undefined;
  const amounts = { tokens: Math.min(tokens, MOST_SPENT), usd: Math.min(usd ?? 0, MOST_SPENT) };
  return [
    {
      type: "spent",
      ticket,
      role,
      tier,
      model: agent.model,
      ...(policy.agentsOf(role, tier).length > 1 && { agent: agent.name }),
      ...amounts,
      ...(unpriced && { unpriced }),
      ...(commits.length > 0 && { commits }),
    },
  ];
}
