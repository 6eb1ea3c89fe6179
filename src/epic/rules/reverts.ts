import { DroverError } from "../../errors.js";
import { oneLine } from "../../words.js";
import { suppose } from "../fold/index.js";
import type { Event, EventOf } from "../model/events.js";
import { short } from "../model/names.js";
import { type Epic, type Ticket, ticketOf, unfinished } from "../model/state.js";
import { blockersOf } from "./ticket-state.js";

/** The unfinished ticket that is taking this one out, if there is one. */
export function pendingRevert(epic: Epic, id: string): Ticket | undefined {
  return unfinished(epic).find(({ corrective }) => corrective?.reverts === id);
}

/**
 * The tickets that build on this one, directly or through finished ones. A corrective of its merge counts. What waits
 * behind an unfinished dependent is left out, since it cannot start before that one ends.
 */
export function dependentsOf(epic: Epic, ticket: Ticket): Ticket[] {
  const merge = (ticket.mergeSha ?? ticket.reverted?.merge)?.slice(0, 7);
  const corrects = ({ id, corrective }: Ticket): boolean =>
    (corrective?.cause === "drift" || corrective?.cause === "ruling") && id.split("-")[1] === merge;
  const all = [...epic.tickets.values()];
  const reached = new Set([ticket, ...all.filter(corrects)]);
  for (const blocker of reached) {
    if (blocker !== ticket && !blocker.end) continue;
    for (const other of all) if (blockersOf(other).includes(blocker.id)) reached.add(other);
  }
  return [...reached].slice(1);
}

function holdDependents(epic: Epic, ticket: Ticket): EventOf<"held">[] {
  return dependentsOf(epic, ticket)
    .filter(({ end, held }) => !end && !held)
    .map(({ id }) => ({ type: "held", ticket: id, builtOn: ticket.id }));
}

/** The files that the ticket's merge changed, if the journal lists every one. */
export function allChangedPaths({ changed }: Ticket): string[] | undefined {
  return changed && changed.count === changed.paths.length ? changed.paths : undefined;
}

/** The tickets that are reverted, or on their way out. */
function unwanted(epic: Epic): Ticket[] {
  const ordered = new Set(unfinished(epic).map(({ corrective }) => corrective?.reverts));
  return [...epic.tickets.values()].filter(({ id, reverted }) => reverted || ordered.has(id));
}

/**
 * The events, and a hold on each ticket that comes by them to build on a reverted one: it is new, reopened or has a new
 * blocker, or the ticket that it waited behind is cancelled. One that a person has unblocked is not held again.
 */
export function withHolds(epic: Epic, events: Event[]): Event[] {
  if (events.length === 0 || unwanted(epic).length === 0) return events;
  const after = suppose(epic, events, "");
  const holds = new Map<string, Event>();
  for (const ticket of unwanted(after)) {
    const known = new Set(dependentsOf(epic, ticketOf(epic, ticket.id)).flatMap(({ id, end }) => (end ? [] : id)));
    for (const hold of holdDependents(after, ticket)) if (!known.has(hold.ticket)) holds.set(hold.ticket, hold);
  }
  return [...events, ...holds.values()];
}

/** `drover revert`: a corrective ticket takes the change out, so that it is verified and lands as any other. */
export function revertOrdered(epic: Epic, ticket: Ticket): Event[] {
  const { id, record } = ticket;
  if (ticket.reverted || pendingRevert(epic, id)) return [];
  const merge = mergeToRevert(ticket);
  let revert = `revert-${id}`;
  for (let count = 2; epic.tickets.has(revert); count++) revert = `revert-${id}-${count}`;
  const description = [
    `A person has ordered that ${id}, merged as ${short(merge)}, be taken out of the epic, whatever the intent says.`,
    "Undo its change and nothing else. Keep the work of later tickets, and adapt it only as far as it needs to pass without that change. Its spec and plan stay.",
    `The change to undo is \`git diff ${short(merge)}^ ${short(merge)}\`. A conflict from undoing it has no merge commit: its first side is the code as it is now, and its second is the code from before ${id}.`,
  ].join("\n\n");
  const title = `Revert ${id}: ${oneLine(record.title)}`;
  const files = allChangedPaths(ticket) ?? [];
  return [
    {
      type: "corrective-created",
      ticket: revert,
      cause: "revert",
      reverts: id,
      title,
      description,
      blocks: [],
      depth: 1,
    },
    { type: "planned", ticket: revert, files, needsCapable: false },
    ...holdDependents(epic, ticket),
  ];
}

function mergeToRevert({ id, end, mergeSha, corrective }: Ticket): string {
  const revise = "Say what should change with `drover revise`.";
  if (corrective?.reverts && end) throw new DroverError("usage", `${id} is itself a revert.`, revise);
  if (mergeSha) return mergeSha;
  if (end === "merged")
    throw new DroverError("usage", `A person finished ${id}, in no commit that is known to be its own.`, revise);
  const hint = end ? "It has no change on the epic branch." : "To drop it: `drover cancel`.";
  throw new DroverError("usage", `${id} is not merged, so there is nothing to revert.`, hint);
}

/** The commit from which the ticket's change runs up to `merge`. A person's fast-forward brings all of its commits. */
export function beforeMerge({ head, base }: Ticket, merge: string): string {
  return merge === head && base ? base : `${merge}^`;
}

/** A person's own commit has taken the ticket out. */
export function revertFound(epic: Epic, ticket: Ticket, sha: string): Event[] {
  const reverted: Event = { type: "reverted", ticket: ticket.id, sha };
  const pending = pendingRevert(epic, ticket.id);
  if (!pending) return [reverted, ...holdDependents(epic, ticket)];
  return [reverted, { type: "cancelled", ticket: pending.id, why: `A person has reverted ${ticket.id} by hand.` }];
}

/** What agents are told, so that none asks for the work again or builds on it. */
export function revertNotes(epic: Epic): string[] {
  return unwanted(epic).map(
    ({ id, record }) =>
      `A person has reverted ${id} (${oneLine(record.title)}). It is no longer a part of the epic, whatever the intent says: its absence is no fault, and it is not to be put back unless a later ticket asks for it.`,
  );
}
