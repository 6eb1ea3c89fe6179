import { DroverError } from "../../errors.js";
import { commandLine } from "../../words.js";
import type { Event } from "../model/events.js";
import { short } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, type Ticket, ticketOf } from "../model/state.js";
import { isForkStep } from "../model/steps.js";
import type { Dispatch } from "./outcomes.js";
import { awaitsProof } from "./proofs.js";
import { stepsFor } from "./ticket-state.js";

/** Whether a person wants the step to stop. Unlike a cancelled one, it still records its end, and its work is kept. */
export function isInterrupted(epic: Epic, { ticket: id, step }: Dispatch): boolean {
  if (epic.closed) return true;
  const ticket = id === null || isForkStep(step) ? undefined : ticketOf(epic, id);
  return Boolean(ticket?.taken || ticket?.running?.restart);
}

/** `drover hand-back`. `tip` is that of the ticket's branch. If the person pushed nothing, it goes on from where it was. */
export function handedBack(epic: Epic, ticket: Ticket, tip: string | undefined, unfinished = false): Event[] {
  const { id, taken, head } = ticket;
  if (!taken) {
    if (ticket.handedBack) return [];
    const hint = `To do it by hand: ${commandLine("drover", "take", epic.id, id)}`;
    throw new DroverError("usage", `Nobody has taken ${id}.`, hint);
  }
  const finished = !unfinished && tip !== undefined && (taken.pushed || tip !== head);
  const back: Event = { type: "handed-back", ticket: id, finished };
  return finished ? [back, { type: "moved", ticket: id, to: "verify" }] : [back];
}

/** The commit `sha` has changed the ticket's spec. If the person changed the plan too, theirs is reviewed and kept. */
export function specEdited(epic: Epic, policy: Policy, ticket: Ticket, sha: string, planToo: boolean): Event[] {
  const { id, end, taken } = ticket;
  const isByHand = taken || ticket.handedBack || awaitsProof(epic, id);
  if (
    end ||
    isByHand ||
    !epic.artifacts.some((written) => written.ticket === id) ||
    !stepsFor(ticket, policy).includes("plan")
  )
    return [];
  const reason = `A person edited the spec, in ${short(sha)}. Work that was done before may no longer fit it.`;
  return [
    { type: "sent-back", ticket: id, reason, demoted: false, specEdited: true },
    { type: "moved", ticket: id, to: planToo ? "plan-review" : "plan" },
  ];
}
