import type { Role, Tier } from "../../agents/roles.js";
import type { Policy } from "../model/policy.js";
import { type Epic, known, subjectOf, unfinished } from "../model/state.js";
import { AGENT_STEPS, isBefore, type Step } from "../model/steps.js";
import { needsAssessment } from "./mode.js";
import { dueChecks } from "./team-checks.js";
import { isHotfix, stepsFor } from "./ticket-state.js";

export interface Casting {
  role: Role;
  tier: Tier;
}

/** A step's usual tier. The final review keeps its own, whatever tier the operator sets for other reviews. */
export function configuredCasting(roles: Policy["roles"], step: string, { role, tier }: Casting): Casting {
  return { role, tier: step === "final-review" ? tier : (roles[role].tier ?? tier) };
}

/** The role and the tier of an agent's step. `own` is the tier that one of the team's checks names. */
export function castingOf(epic: Epic, policy: Policy, ticket: string | null, step: Step, own?: Tier): Casting {
  const agentStep = known(AGENT_STEPS[step], `an agent for ${step}`);
  const { role, tier: usual } = configuredCasting(policy.roles, step, agentStep);
  const tier = own ?? usual;
  const raised = tier === "standard" && ticket !== null && epic.tickets.get(ticket)?.needsCapable;
  const lowered = tier === "frontier" && agentStep.fallback && subjectOf(epic, ticket).lowered;
  return { role, tier: raised || lowered ? "capable" : tier };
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
