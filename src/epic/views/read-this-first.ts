import type { Objection } from "../../guards/objections.js";
import { PLAIN } from "../../plain-names.js";
import { short } from "../model/names.js";
import type { Concern, Epic, Ticket } from "../model/state.js";
import { dependentsOf } from "../rules/reverts.js";
import { proofNotes } from "./proofs.js";

/**
 * What a person should know before they merge, the gravest kind first. Each gives plain text, one item a flag. The
 * summary escapes it and fits it in.
 */
const FLAGS: ((epic: Epic) => string[])[] = [
  emptiness,
  proofNotes,
  reverts,
  guardNotes,
  allowed,
  refusals,
  concerns,
  ignoredWork,
  alreadyDone,
  fallbacks,
  flakes,
];

/** The flags of each kind. */
export function flagsOf(epic: Epic): string[][] {
  return FLAGS.map((flag) => flag(epic));
}

/** Of the guards' objections to the work that was merged, those that `pick` takes, each with its ticket. */
function objections(epic: Epic, pick: (objection: Objection) => boolean): [string, Objection][] {
  return mergedTickets(epic).flatMap(({ id, objections }) =>
    objections.filter(pick).map((one): [string, Objection] => [id, one]),
  );
}

function mergedTickets(epic: Epic): Ticket[] {
  return [...epic.tickets.values()].filter(({ end }) => end === "merged");
}

function emptiness({ finish }: Epic): string[] {
  return finish?.empty ? ["There is nothing to merge: the epic ended with no change to the code."] : [];
}

function reverts(epic: Epic): string[] {
  return [...epic.tickets.values()]
    .filter(({ reverted }) => reverted)
    .map((ticket) => {
      const built = dependentsOf(epic, ticket).flatMap(({ id, end }) => (end === "merged" ? id : []));
      const kept = built.length > 0 ? ` These depended on it, and stay: ${built.join(", ")}.` : "";
      return `${ticket.id} was merged and then reverted, so the epic lacks it: ${ticket.record.title}.${kept}`;
    });
}

function guardNotes(epic: Epic): string[] {
  return objections(epic, ({ lifted }) => lifted !== "allowed").map(
    ([id, { guard, why, lifted }]) =>
      `${id}, a note from the ${guard} guard: ${why}${lifted ? " The ticket's signed-off files list it." : ""}`,
  );
}

function allowed(epic: Epic): string[] {
  return objections(epic, ({ lifted }) => lifted === "allowed").map(
    ([id, { why }]) => `${id}, allowed by a person: ${why}`,
  );
}

function refusals(epic: Epic): string[] {
  return mergedTickets(epic).flatMap(({ id, refusals }) =>
    refusals.map((why) => `${id} was merged without something that a guard refused in an earlier attempt: ${why}`),
  );
}

/** What agents have raised about the epic, and about its tickets in the order given. */
export function concerns(epic: Epic, tickets = [...epic.tickets.values()]): string[] {
  const of = (id: string, raised: Concern[]): string[] =>
    raised.map(({ step, text }) => `${id}, a concern from ${PLAIN.step[step]}: ${text}`);
  return [
    ...of(epic.id, epic.concerns),
    ...tickets.flatMap(({ id, concerns, offers }) =>
      of(id, [...concerns, ...offers.flatMap((offer) => (offer.merged ? offer.concerns : []))]),
    ),
  ];
}

function ignoredWork(epic: Epic): string[] {
  return [...epic.tickets.values()]
    .filter(({ ignored }) => ignored.length > 0)
    .map(({ id, ignored }) => `${id} wrote files that an ignore rule kept out of git: ${ignored.join(", ")}`);
}

function alreadyDone(epic: Epic): string[] {
  return [...epic.tickets.values()]
    .filter(({ alreadyDone }) => alreadyDone === "confirmed")
    .map(({ id, reports }) => `${id} was already done, as a reviewer confirmed. ${reports.implement ?? ""}`);
}

function fallbacks(epic: Epic): string[] {
  return [epic, ...epic.tickets.values()]
    .filter(({ byFallback }) => byFallback.length > 0)
    .map(({ id, byFallback }) => {
      const steps = byFallback.map(({ step, agent }) => `${PLAIN.step[step]} by ${agent}`);
      return `${id} had steps taken by a fallback agent: ${steps.join("; ")}.`;
    });
}

function flakes(epic: Epic): string[] {
  return epic.flakes.map(
    ({ ticket, sha }) => `${ticket ?? epic.id} had a flake: verify failed and then passed on ${short(sha)}`,
  );
}
