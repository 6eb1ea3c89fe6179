import type { Folds } from "../model/state.js";
import { type Ticket, ticketOf } from "../model/state.js";
import { isBefore, type LaneStep, STATE_OF } from "../model/steps.js";

/** Makes the ticket take `step` again if it has begun or passed it, and the team's checks too. */
export function rewind(ticket: Ticket, step: LaneStep): void {
  if (isBefore(step, ticket.step)) ticket.step = step;
  ticket.checked = [];
  const stale = [step, "team-check", "checks", "merge"];
  if (ticket.running && stale.includes(ticket.running.step)) ticket.running = null;
  if (ticket.halt?.kind === "review") ticket.halt = null;
}

/** With no step on record as running, a worker's late result changes nothing. */
function revise(ticket: Ticket): void {
  ticket.revision++;
  ticket.running = null;
}

export const foldLane = {
  held(epic, { ticket, builtOn }, when) {
    ticketOf(epic, ticket).held = { ...when, ...(builtOn && { builtOn }) };
  },
  freed(epic, { ticket }) {
    ticketOf(epic, ticket).held = null;
  },
  cancelled(epic, { ticket, done }) {
    revise(Object.assign(ticketOf(epic, ticket), { end: "cancelled", alreadyDone: done ? "confirmed" : null }));
  },
  reopened(epic, { ticket }) {
    Object.assign(ticketOf(epic, ticket), { end: null, alreadyDone: null });
  },
  "ticket-owned"(epic, { type, ticket, ...owner }) {
    ticketOf(epic, ticket).owner = owner;
  },
  moved(epic, { ticket: id, to }, when) {
    const ticket = ticketOf(epic, id);
    if (STATE_OF[to] !== STATE_OF[ticket.step]) epic.lastProgress = when;
    if (to === "implement" && isBefore(ticket.step, to)) ticket.inLane = false;
    if (isBefore(ticket.furthest, to)) {
      if (STATE_OF[to] !== STATE_OF[ticket.furthest]) ticket.attempts = 0;
      ticket.furthest = to;
    }
    ticket.step = to;
  },
  "rework-wanted"(epic, { type, ticket, ...rework }) {
    ticketOf(epic, ticket).rework = rework;
  },
  "sent-back"(epic, { ticket: id, reason, demoted }) {
    const ticket = ticketOf(epic, id);
    revise(ticket);
    Object.assign(ticket, { step: "spec", inLane: false, rounds: {}, rework: null, draft: null, lowered: false });
    Object.assign(ticket, { answered: [], alreadyDone: null, checked: [], byHand: false });
    ticket.outdated = ticket.head !== null;
    ticket.notes.push(`Sent back: ${reason}`);
    if (ticket.halt?.kind === "review" || ticket.halt?.kind === "guard") ticket.halt = null;
    // Sending a ticket back keeps its count of attempts, so one that is sent back again and again ends up blocked.
    if (demoted) {
      ticket.demoted = true;
      if (!epic.demotedSinceMode.includes(id)) epic.demotedSinceMode.push(id);
    } else {
      Object.assign(ticket, { attempts: 0, furthest: "spec" });
    }
  },
  "draft-kept"(epic, { ticket, text }) {
    ticketOf(epic, ticket).draft = text;
  },
  planned(epic, { ticket, files, needsCapable }) {
    Object.assign(ticketOf(epic, ticket), { plannedFiles: files, needsCapable });
  },
  committed(epic, { ticket: id, head, base, by, conflicts }) {
    const ticket = ticketOf(epic, id);
    if (by === "person" && ticket.rework) ticket.rework.withheld = undefined;
    if (by === "person" && ticket.alreadyDone === "claimed") ticket.alreadyDone = null;
    if (by === "person" && ticket.taken) ticket.taken.pushed = true;
    // The person may have resolved the conflicts. The event lists those that are left.
    if (ticket.handedBack) Object.assign(ticket, { handedBack: false, conflicts: [] });
    if (ticket.head === null && by === "person") ticket.outdated = true;
    Object.assign(ticket, { head, base, conflicts: [...new Set([...ticket.conflicts, ...conflicts])] });
    // Only a clean merge of the epic branch keeps its review; the merge step verifies that one itself.
    if (by !== "sync" || conflicts.length > 0) rewind(ticket, "verify");
  },
  "review-awaited"(epic, { ticket, why }, when) {
    ticketOf(epic, ticket).halt = { kind: "review", why, ...when };
  },
  "review-arrived"(epic, { ticket }) {
    ticketOf(epic, ticket).halt = null;
  },
} satisfies Partial<Folds>;
