import type { Policy } from "../model/policy.js";
import type { Epic, Ticket } from "../model/state.js";
import { isBefore, type LaneStep, STATE_OF, stepsOf, type TicketStep } from "../model/steps.js";
import { leadingOffer } from "./offers.js";
import { dueChecks } from "./team-checks.js";

export type TicketState =
  (typeof STATE_OF)[LaneStep] | "ready-to-implement" | "merged" | "blocked" | "needs-human-spec" | "cancelled";

/** The lane step that each stage of a fork's offer stands for. */
const OFFER_STEP = {
  "fork-verify": "verify",
  "fork-review": "pr-review",
  checks: "checks",
  "fork-merge": "merge",
} as const;

/** The steps of the ticket's own process, or else of the project's. */
export function stepsFor({ record, ofTask, corrective }: Ticket, policy: Policy): readonly LaneStep[] {
  if (ofTask) return stepsOf("light", false);
  return stepsOf(corrective?.reverts ? "light" : (record.process ?? policy.process), policy.pullRequests);
}

/** Where the ticket stands among the steps of today's process, which may not be the one that it began under. */
function laneStep(ticket: Ticket, policy: Policy): LaneStep {
  return stepsFor(ticket, policy).find((step) => !isBefore(step, ticket.step)) ?? "merge";
}

export function stepAfter(ticket: Ticket, step: LaneStep, policy: Policy): LaneStep {
  return stepsFor(ticket, policy).find((next) => isBefore(step, next)) ?? "merge";
}

export function isMaturing(ticket: Ticket, policy: Policy): boolean {
  return isBefore(laneStep(ticket, policy), "implement");
}

/** The step that the ticket takes next. */
export function nextStep(ticket: Ticket, policy: Policy): TicketStep {
  const step = laneStep(ticket, policy);
  if (isBefore(step, "implement")) return step;
  if (ticket.conflicts.length > 0) return "resolve";
  if (ticket.outdated) return "sync";
  if (ticket.alreadyDone === "claimed") return "pr-review";
  if (ticket.rework && ticket.head) return "fix";
  if (step === "implement" && ticket.corrective?.reverts) return "revert";
  return isBefore("verify", step) && dueChecks(ticket, policy).length > 0 ? "team-check" : step;
}

export function stateOf(ticket: Ticket, policy: Policy): TicketState {
  if (ticket.end) return ticket.end;
  if (ticket.halt?.kind === "blocked" || ticket.halt?.kind === "guard") return "blocked";
  if (ticket.halt?.kind === "questions") return "needs-human-spec";
  const own = laneStep(ticket, policy);
  const stage = leadingOffer(ticket)?.stage;
  const step = stage && isBefore(own, OFFER_STEP[stage]) ? OFFER_STEP[stage] : own;
  return step === "implement" && !ticket.inLane ? "ready-to-implement" : STATE_OF[step];
}

export function blockersOf(ticket: Ticket): string[] {
  return [...ticket.record.blockedBy, ...ticket.correctedBy];
}

/**
 * In waterfall mode a ticket may be planned once its blockers are. All else waits for them to merge or be cancelled.
 */
export function isUnblocked(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  const early = epic.mode === "waterfall" && isMaturing(ticket, policy);
  return blockersOf(ticket).every((id) => {
    const blocker = epic.tickets.get(id);
    return blocker !== undefined && (blocker.end !== null || (early && !isMaturing(blocker, policy)));
  });
}

export function isHotfix(ticket: Ticket): boolean {
  return ticket.record.labels.includes("hotfix");
}

/** A person has set the ticket aside: it is neither dispatched nor merged. */
export function isSetAside(ticket: Ticket): boolean {
  return ticket.held !== null || ticket.taken !== null || isHotfix(ticket);
}
