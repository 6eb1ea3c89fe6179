import type { AgentOutcome, AgentResult } from "../../agents/contract.js";
import { PLAIN } from "../../plain-names.js";
import { counted } from "../../words.js";
import type { Event, EventOf } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type Epic, known, subjectOf, ticketOf } from "../model/state.js";
import { AGENT_STEPS, isForkStep, LANE_STEPS } from "../model/steps.js";
import { earliest, type Spares } from "./fallback.js";
import { leadingOffer, refused } from "./offers.js";
import { queued } from "./queue.js";
import type { Action } from "./select.js";
import { stepAfter, stepsFor } from "./ticket-state.js";
import type { Casting } from "./tiers.js";

const MAX_ROUNDS = 5;
const FREE_CRASHES = 2;

/** One start of an action. */
export interface Dispatch extends Action {
  dispatch: string;
}

/** A step that is ending, with what the rules need in order to say what follows. */
export interface Ending extends Dispatch {
  epic: Epic;
  policy: Policy;
}

/** False once the ticket was revised or taken by someone else: the step's result then changes nothing. */
export function isCurrent(epic: Epic, { ticket, step, dispatch }: Dispatch): boolean {
  const subject = ticket !== null && isForkStep(step) ? leadingOffer(ticketOf(epic, ticket)) : subjectOf(epic, ticket);
  return subject?.running?.dispatch === dispatch;
}

export function ended(
  { ticket, step, dispatch }: Dispatch,
  outcome: EventOf<"step-ended">["outcome"],
  text: string,
): Event {
  return { type: "step-ended", ticket, step, dispatch, outcome, text };
}

export function passed(ending: Ending, summary = ""): Event[] {
  const { ticket, policy } = ending;
  // It ended before its driver heard of the note, so it runs again all the same.
  if (ticket !== null && !isForkStep(ending.step) && ticketOf(ending.epic, ticket).running?.restart)
    return [ended(ending, "stopped", "It runs again, with a person's note.")];
  const step = ending.step === "revert" ? "implement" : LANE_STEPS.find((name) => name === ending.step);
  const end = ended(ending, "passed", summary);
  return ticket === null || !step || step === "merge"
    ? [end]
    : [end, { type: "moved", ticket, to: stepAfter(ticketOf(ending.epic, ticket), step, policy) }];
}

/** A step on a fork's offer came to no judgement. That counts against the offer, and never against its ticket. */
export function struck(ending: Ending, outcome: "failed" | "crashed", error: string): Event[] {
  const ticket = known(ending.ticket, "a ticket for a fork's step");
  const offer = known(leadingOffer(ticketOf(ending.epic, ticket)), `an offer for ${ticket}`);
  const end = ended(ending, outcome, error);
  if (offer.strikes + 1 < ending.policy.retryCeiling) return [end];
  return [
    end,
    refused(ticket, offer, {
      reason: "unjudged",
      why: `The ${PLAIN.step[ending.step]} could not be finished: ${error}`,
    }),
  ];
}

/** Counts a failed attempt, and blocks the ticket at the retry ceiling. */
export function failed(ending: Ending, error: string): Event[] {
  const { epic, policy, ticket, step } = ending;
  if (isForkStep(step)) return struck(ending, "failed", error);
  const attempts = subjectOf(epic, ticket).attempts + 1;
  const why = `Stopped at ${PLAIN.step[step]} after ${counted(attempts, "failed attempt")}. The last error:\n${error}`;
  return [
    ended(ending, "failed", error),
    ...(attempts >= policy.retryCeiling ? [{ type: "blocked", ticket, why } as const] : []),
  ];
}

/** A failure that another attempt would only repeat. */
export function failedForGood(ending: Ending, error: string): Event[] {
  return [ended(ending, "failed", error), { type: "blocked", ticket: ending.ticket, why: error }];
}

export function crashed(ending: Ending): Event[] {
  const why = "The run ended before this step did.";
  if (isForkStep(ending.step)) return struck(ending, "crashed", why);
  // A run that parked itself did not die.
  if (subjectOf(ending.epic, ending.ticket).running?.run === ending.epic.lastCleanRun)
    return [ended(ending, "stopped", why)];
  const isWaiting = ending.epic.unjudged.length > 0 || queued(ending.epic)[0]?.id !== ending.ticket;
  if (ending.step === "merge" && isWaiting) return [ended(ending, "stopped", why)];
  const free = subjectOf(ending.epic, ending.ticket).crashes < FREE_CRASHES;
  return free ? [ended(ending, "crashed", why)] : failed(ending, why);
}

export function environmentFailed(ending: Dispatch, error: string): Event[] {
  return [ended(ending, "stopped", error), { type: "environment-failed", error }];
}

/** `verify` or a hosted check failed twice: one attempt, then `fix` with the output. */
export function checkFailed(ending: Ending, ticket: string, output: string): Event[] {
  return [
    ...failed(ending, output),
    { type: "rework-wanted", ticket, findings: [], output },
    { type: "moved", ticket, to: "verify" },
  ];
}

/** The remote refused the step's commits. Only an agent's change can make a merge come out differently. */
export function contentRefused(ending: Ending, why: string): Event[] {
  const { ticket, step } = ending;
  if (ticket === null) return [ended(ending, "failed", why), { type: "blocked", ticket, why }];
  return step === "merge" ? checkFailed(ending, ticket, why) : failed(ending, why);
}

/** Findings go back to their author: `spec`, `plan` or `fix`. */
export function returned(ending: Ending, ticket: string, findings: string[]): Event[] {
  const { epic, step } = ending;
  const author = step === "spec-review" ? "spec" : step === "plan-review" ? "plan" : undefined;
  const events: Event[] = [
    ended(ending, "findings", findings.join("\n")),
    { type: "rework-wanted", ticket, findings, output: "" },
  ];
  if (author) events.push({ type: "moved", ticket, to: author });
  if ((ticketOf(epic, ticket).rounds[step] ?? 0) + 1 < MAX_ROUNDS) return events;
  const why = `The ${PLAIN.step[step]} still has findings after ${MAX_ROUNDS} rounds:\n${findings.join("\n")}`;
  return [...events, author ? { type: "asked", ticket, questions: [why] } : { type: "blocked", ticket, why }];
}

export function findingsOf(result: AgentResult): string[] {
  return result.findings.length > 0 ? result.findings : [result.summary || "The reviewer gave no detail."];
}

/** What follows from any outcome but a step's own kind of success. */
export function setback(ending: Ending, casting: Required<Casting>, outcome: AgentOutcome, spares?: Spares): Event[] {
  if (outcome.kind === "stopped") return [ended(ending, "stopped", outcome.why ?? "Asked to stop.")];
  if (outcome.kind === "failed") return failed(ending, outcome.error);
  if (outcome.kind === "environment") return environmentFailed(ending, outcome.error);
  const { result } = outcome;
  const { ticket } = ending;
  const why = result.summary || findingsOf(result).join("\n");
  if (result.status === "capacity") return outOfCapacity(ending, casting, result, spares);
  if (result.status === "blocked") return [ended(ending, "stopped", why), { type: "blocked", ticket, why }];
  if (result.status === "questions") return asked(ending, result.questions.length > 0 ? result.questions : [why]);
  if (result.status === "demote" && ticket !== null) return demoted(ending, ticket, why);
  if (result.status === "findings" && ticket !== null && casting.role.endsWith("review")) {
    return returned(ending, ticket, findingsOf(result));
  }
  return failed(ending, `The role ${casting.role} cannot answer "${result.status}": ${why}`);
}

function asked(ending: Ending, questions: string[]): Event[] {
  return [ended(ending, "stopped", questions.join("\n")), { type: "asked", ticket: ending.ticket, questions }];
}

function demoted(ending: Ending, ticket: string, reason: string): Event[] {
  // With no spec to write again, only a person can put the ticket right.
  if (!stepsFor(ticketOf(ending.epic, ticket), ending.policy).includes("plan")) {
    return asked(ending, [`The agent says that the ticket is wrong as written: ${reason}`]);
  }
  return [...failed(ending, reason), { type: "sent-back", ticket, reason, demoted: true }];
}

/** Another agent takes the step, or else a lower tier does if the step allows that, or else the epic parks. */
function outOfCapacity(ending: Ending, casting: Required<Casting>, result: AgentResult, spares?: Spares): Event[] {
  const { epic, ticket, step } = ending;
  const { tier, agent, steppedUp } = casting;
  const why = result.summary || `The ${tier} model is unavailable.`;
  const limited: Event = { type: "agent-limited", ticket, step, tier, agent, retryAt: result.retryAt ?? null, why };
  if (spares?.isReady) return [ended(ending, "stopped", why), limited];
  const fallback = tier === "frontier" && (AGENT_STEPS[step]?.fallback ?? (steppedUp && "soft"));
  if (fallback)
    return [ended(ending, "stopped", why), { type: "tier-lowered", ticket, step, makeup: fallback === "deferred" }];
  // If the model answers a probe but fails this step again, that counts as an attempt. Otherwise it would loop for
  // ever.
  const flapping = epic.probed?.ticket === ticket && epic.probed.step === step;
  const events = flapping ? failed(ending, why) : [ended(ending, "stopped", why)];
  if (events.some(({ type }) => type === "blocked")) return events;
  const retryAt = earliest([result.retryAt, ...(spares?.resets ?? [])]);
  const parked: Event = { type: "capacity-parked", ticket, step, role: casting.role, tier, agent, retryAt, why };
  return [...events, ...(spares ? [limited] : []), parked];
}
