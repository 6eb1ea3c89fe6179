import { DroverError } from "../../errors.js";
import type { Finding } from "../../guards/finding.js";
import type { Objection } from "../../guards/objections.js";
import { commandLine } from "../../words.js";
import type { Event } from "../model/events.js";
import { type Epic, known, type Ticket, ticketOf } from "../model/state.js";
import { isForkStep } from "../model/steps.js";
import { leadingOffer, refused } from "./offers.js";
import { type Ending, ended, failed } from "./outcomes.js";

export function stopsWork({ action }: Objection): boolean {
  return action !== "note";
}

/** What the guards last said of the work whose turn it is: a fork's offer, or else the ticket's own. */
export function objectionsOf(ticket: Ticket): Objection[] {
  return (leadingOffer(ticket) ?? ticket).objections;
}

export function reasonOf({ guard, why }: Objection): string {
  return `The ${guard} guard: ${why}`;
}

/** A secret that a person or an older Drover has pushed is not safe again when it leaves the branch. */
export function withExposure(objections: Objection[], published: Finding[]): Objection[] {
  const exposed = new Set(published.flatMap(({ guard, fingerprint }) => (guard === "secrets" ? fingerprint : [])));
  return objections.map((objection) =>
    objection.fingerprints.some((fingerprint) => exposed.has(fingerprint))
      ? { ...objection, why: `${objection.why} It had already been pushed, so a person should revoke it.` }
      : objection,
  );
}

/** The same events, with the guards' objections on the step's end. `guarded` says that all guards have judged the work. */
export function withObjections(events: Event[], guards: Objection[], guarded?: string): Event[] {
  return events.map((event) =>
    event.type === "step-ended" ? { ...event, guards, ...(guarded && { guarded }) } : event,
  );
}

/** Work that was not pushed as it was. */
export interface Withheld {
  sha: string;
  /** Where it is kept, in words. */
  where: string;
}

/**
 * How a step ends when a guard stops its work. A refusal is one attempt, and a question for a person is none. Either
 * way the work goes back to its author unless a person allows it. `events` are those that it would have ended with.
 */
export function stoppedByGuard(ending: Ending, objections: Objection[], events: Event[], withheld?: Withheld): Event[] {
  const ticket = known(ending.ticket, "a ticket for a guard to stop");
  const stops = objections.filter(stopsWork);
  const findings = stops.map(reasonOf);
  if (withheld)
    findings.push(
      `That is kept off the ticket's branch: each secret is masked, and any other file at fault is as it was before. Finish the work without it, and leave no "[secret]" in a file. The original is kept as ${withheld.where}.`,
    );
  const why = findings.join("\n");
  const isRefused = stops.some(({ action }) => action === "refuse");
  const question: Event = { type: "blocked", ticket, why, guard: true };
  if (isForkStep(ending.step)) {
    const offer = known(leadingOffer(ticketOf(ending.epic, ticket)), `an offer for ${ticket}`);
    const end = withObjections([ended(ending, "stopped", why)], objections);
    return [...end, isRefused ? refused(ticket, offer, { reason: "guard", why }) : question];
  }

  const own = events.find((event) => event.type === "step-ended");
  const text = own && own.outcome !== "passed" ? `${own.text}\n\n${why}` : why;
  const end = isRefused || own?.outcome === "failed" ? failed(ending, text) : [ended(ending, "stopped", text)];
  // A step that had not passed has yet to answer the findings that it was given.
  const unanswered = own?.outcome === "passed" ? [] : (ticketOf(ending.epic, ticket).rework?.findings ?? []);
  return [
    // First, since a move to a new state resets the attempts.
    ...events.filter(({ type }) => type !== "step-ended" && type !== "blocked" && type !== "rework-wanted"),
    ...withObjections(end, objections),
    ...events.filter(({ type }) => type === "blocked"),
    {
      type: "rework-wanted",
      ticket,
      findings: [...new Set([...unanswered, ...findings])],
      output: "",
      guard: true,
      ...(withheld && { withheld: withheld.sha }),
    },
    ...(isRefused || end.length > 1 ? [] : [question]),
  ];
}

/** `drover allow`: lets through exactly what the guards have stopped so far. */
export function allowed(epic: Epic, ticket: Ticket): Event[] {
  const { objections } =
    leadingOffer(ticket) ?? ticket.offers.findLast(({ refusal }) => refusal?.reason === "guard") ?? ticket;
  const fingerprints = [...objections, ...ticket.objections].filter(stopsWork).flatMap((stop) => stop.fingerprints);
  if (fingerprints.length > 0)
    return [{ type: "unblocked", ticket: ticket.id, note: "", allowed: [...new Set(fingerprints)] }];
  if (ticket.allowed.length > 0 && !ticket.halt) return [];
  const hint = `If it is blocked for another reason: ${commandLine("drover", "unblock", epic.id, ticket.id)}`;
  throw new DroverError("usage", `No guard has stopped ${ticket.id}.`, hint);
}

/** `drover unblock`, where a guard asks about a fork's offer: no agent edits a fork's work, so it goes back to the fork. */
export function declinedOffer(ticket: Ticket, note: string): Event[] {
  const offer = leadingOffer(ticket);
  if (ticket.halt?.kind !== "guard" || !offer?.objections.some(stopsWork)) return [];
  return [
    refused(ticket.id, offer, {
      reason: "guard",
      why: `${ticket.halt.why}\nA person did not allow it. ${note}`.trim(),
    }),
  ];
}
