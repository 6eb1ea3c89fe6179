import { type Role, TIERS, type Tier } from "../../agents/roles.js";
import type { AgentRef } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type Epic, known, type Subject, subjectOf, unfinished } from "../model/state.js";
import { AGENT_STEPS, isBefore, isForkStep, type Step } from "../model/steps.js";
import { needsAssessment } from "./mode.js";
import { dueChecks } from "./team-checks.js";
import { isHotfix, stepsFor } from "./ticket-state.js";

export interface Casting {
  role: Role;
  tier: Tier;
  /** Without it, the role's own agent. */
  agent?: AgentRef;
  /** `stepUp` has raised the tier. */
  steppedUp?: boolean;
}

/** A step's usual tier. The final review keeps its own, whatever tier the operator sets for other reviews. */
export function configuredCasting(roles: Policy["roles"], step: string, { role, tier }: Casting): Casting {
  return { role, tier: step === "final-review" ? tier : (roles[role].tier ?? tier) };
}

/** The role and the tier of an agent's step. `own` is the tier that one of the team's checks names. */
export function castingOf(epic: Epic, policy: Policy, ticket: string | null, step: Step, own?: Tier): Casting {
  const agentStep = known(AGENT_STEPS[step], `an agent for ${step}`);
  const { role, tier: usual } = configuredCasting(policy.roles, step, agentStep);
  const subject = subjectOf(epic, ticket);
  const needsCapable = (own ?? usual) === "standard" && ticket !== null && epic.tickets.get(ticket)?.needsCapable;
  const first = needsCapable ? "capable" : (own ?? usual);
  const tier = TIERS[TIERS.indexOf(first) - (policy.stepUp ? failuresBefore(subject, step) : 0)] ?? "frontier";
  const steppedUp = tier !== first;
  const lowered = tier === "frontier" && (agentStep.fallback || steppedUp) && subject.lowered;
  return { role, tier: lowered ? "capable" : tier, steppedUp };
}

/** The failed attempts that this start of the step follows. A fork's offer has none of its ticket's. */
function failuresBefore({ attempts, failedInARow }: Subject, step: Step): number {
  if (failedInARow === 0 || isForkStep(step)) return 0;
  // A fix ends well even when it fails: it is the next verify or check that says so.
  return step === "fix" ? attempts : Math.min(attempts, failedInARow);
}

/** The agent runs that the rest of the epic takes if nothing has to be done twice. */
export function leastRuns(epic: Epic, policy: Policy): Record<Tier, number> {
  const runs = { frontier: 0, capable: 0, standard: 0, fast: 0 };
  const count = (ticket: string | null, step: Step, own?: Tier): void => {
    if (AGENT_STEPS[step]) runs[castingOf(epic, policy, ticket, step, own).tier]++;
  };
  if (needsAssessment(epic, policy)) count(null, "assess");
  for (const ticket of unfinished(epic).filter((ticket) => !isHotfix(ticket))) {
    for (const step of stepsFor(ticket, policy)) if (!isBefore(step, ticket.step)) count(ticket.id, step);
    for (const { prompt, when, tier } of dueChecks(ticket, policy))
      if (prompt && !when) count(ticket.id, "team-check", tier);
    count(null, "coherence");
  }
  count(null, "epic-review");
  return runs;
}
