import type { Policy } from "../model/policy.js";
import type { Epic } from "../model/state.js";
import { AGENT_STEPS, type Step } from "../model/steps.js";
import { offersOf } from "./offers.js";

const RUNS_PER_TICKET = 50;

/** A base sync runs an agent if it meets a conflict, and a merge if its review comes first. */
export function maySpend(step: Step, { coherence }: Policy): boolean {
  return step in AGENT_STEPS || step === "base-sync" || (step === "merge" && coherence === "ahead");
}

/** Which budget is spent, in words, if one is. Agents that are still running count as runs. */
export function spentBudget(epic: Epic, { budget }: Policy, reviewsAhead = 0): string | undefined {
  const { usd, tokens } = epic.usage;
  const running = [epic, ...epic.tickets.values(), ...offersOf(epic).map(({ offer }) => offer)].filter(
    ({ running }) => running && AGENT_STEPS[running.step],
  );
  const runs = epic.usage.runs + running.length + reviewsAhead;
  const maxRuns = budget.runs ?? RUNS_PER_TICKET * Math.max(1, epic.tickets.size);
  if (budget.usd !== undefined && usd >= budget.usd) return `$${usd.toFixed(2)} of budget.usd ($${budget.usd})`;
  if (budget.tokens !== undefined && tokens >= budget.tokens) return `${tokens} of budget.tokens (${budget.tokens})`;
  return runs >= maxRuns ? `${runs} of budget.runs (${maxRuns})` : undefined;
}

/** The most that one more run may cost. Undefined with no `budget.usd`, and for a step that began before it was spent. */
export function usdLeft({ usage }: Epic, { budget }: Policy): number | undefined {
  return budget.usd !== undefined && budget.usd > usage.usd ? budget.usd - usage.usd : undefined;
}

/** Why `budget.usd` cannot be kept, if an agent has reported no cost. */
export function whyUnpriced({ unpriced }: Epic, { budget }: Policy): string | undefined {
  if (!unpriced || budget.usd === undefined) return undefined;
  const agent = unpriced.agent ? `the agent ${unpriced.agent}` : `the agent of the role ${unpriced.role}`;
  return `drover.yaml sets budget.usd, but ${agent} reports no cost.`;
}

export const UNPRICED_HINT =
  "Use budget.tokens or budget.runs in its place. Or have the agent report usage.usd, and then unblock the epic.";

/** Whether the budget lets one more agent start. The journal does not know of the `reviewsAhead` that are running. */
export function mayRunAgents(epic: Epic, policy: Policy, reviewsAhead = 0): boolean {
  return !spentBudget(epic, policy, reviewsAhead) && !whyUnpriced(epic, policy);
}
