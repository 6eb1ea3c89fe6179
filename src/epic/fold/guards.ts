import type { Objection } from "../../guards/objections.js";
import type { Author, EventOf } from "../model/events.js";
import { type Epic, subjectOf, type Ticket, ticketOf } from "../model/state.js";
import { isForkStep } from "../model/steps.js";
import { offerOn } from "./forks.js";

const PUT_BACK =
  "A person has allowed what a guard held back from the last attempt. Put it back as it was meant to be.";

/** Takes in what the guards said at the end of a step. */
export function noteObjections(
  epic: Epic,
  { ticket: id, step, guards, guarded }: EventOf<"step-ended">,
  by: Author,
): void {
  if (!guards) return;
  if (isForkStep(step)) return void Object.assign(offerOn(epic, id), { objections: guards });
  subjectOf(epic, id).objections = guards;
  if (id === null) return;
  const ticket = ticketOf(epic, id);
  // There is newer work than what was withheld.
  if (ticket.rework) ticket.rework.withheld = undefined;
  // What is merged must have been judged on the driver's own machine.
  ticket.guardedAs = (by.kind === "driver" && guarded) || null;
  for (const { action, why } of guards)
    if (action === "refuse" && !ticket.refusals.includes(why)) ticket.refusals.push(why);
}

export function allow(ticket: Ticket, fingerprints: string[]): void {
  ticket.allowed.push(...fingerprints);
  const lift = (objection: Objection): Objection =>
    objection.action !== "note" && objection.fingerprints.every((one) => fingerprints.includes(one))
      ? { ...objection, action: "note", lifted: "allowed" }
      : objection;
  for (const work of [ticket, ...ticket.offers]) work.objections = work.objections.map(lift);
  ticket.refusals = ticket.refusals.filter((why) => !ticket.objections.some((one) => one.why === why));
  if (ticket.halt?.kind === "guard" || ticket.halt?.kind === "blocked")
    Object.assign(ticket, { halt: null, attempts: 0 });
  if (!ticket.rework?.guard) return;
  ticket.lastFailure = "";
  ticket.rework = ticket.rework.withheld ? { ...ticket.rework, findings: [PUT_BACK] } : null;
}
