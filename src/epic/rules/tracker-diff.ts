import { isDeepStrictEqual } from "node:util";
import type { TrackedEpic, TrackedTicket } from "../../trackers/contract.js";
import type { Standing } from "../../trackers/files-status.js";
import type { Event } from "../model/events.js";
import { type Epic, type Ticket, unfinished } from "../model/state.js";
import { withHolds } from "./reverts.js";

/** The events that bring the journal's record in line with what the tracker says. None if it already is. */
export function recorded(epic: Epic, tracked: TrackedEpic): Event[] {
  const { title, intent, source, mode, outsideBlockers } = tracked;
  const record = { title, intent, source, mode, outsideBlockers };
  const events: Event[] = isDeepStrictEqual(record, epic.record) ? [] : [{ type: "epic-recorded", ...record }];
  const pin = mode === epic.record.mode ? null : (mode ?? epic.mode);
  if (pin) events.push({ type: "mode-set", mode: pin, pinned: mode !== null, why: `as ${source} says` });

  const present = new Set(tracked.tickets.map(({ id }) => id));
  const gone = unfinished(epic).filter(({ id, corrective }) => !present.has(id) && !corrective);
  const tickets = [
    ...tracked.tickets,
    ...gone.map(({ id, record }) => ({ ...record, id, state: "cancelled" as const })),
  ];
  return withHolds(epic, [
    ...events,
    ...tickets.flatMap((ticket) => recordTicket(epic.tickets.get(ticket.id), ticket)),
  ]);
}

/** The open tickets whose text has changed too late to be recorded. To tick a box is no change. */
export function editedTooLate(epic: Epic, { tickets }: TrackedEpic): TrackedTicket[] {
  const asked = ({ title, description }: Ticket["record"]): string =>
    `${title} ${description}`
      .replace(/\[[xX]\]/g, "[ ]")
      .replace(/\s+/g, " ")
      .trim();
  return tickets.filter((now) => {
    const before = epic.tickets.get(now.id);
    return now.state === "open" && before !== undefined && isFixed(before) && asked(now) !== asked(before.record);
  });
}

function isFixed({ end, reverted }: Ticket): boolean {
  return end === "merged" || Boolean(reverted);
}

/** Records that a ticket's file has closed it or put it on hold, and none of the file's other edits. */
export function withdrawn(epic: Epic, id: string, standing: Standing): Event[] {
  const ticket = epic.tickets.get(id);
  if (!ticket || ticket.end) return [];
  const { record } = ticket;
  const change = standing === "held" ? { labels: [...new Set([...record.labels, "hold"])] } : { state: standing };
  return withHolds(epic, recordTicket(ticket, { id, ...record, ...change }));
}

export type ClosedAs = "done" | "cancelled" | "reverted";

/** Why a ticket ended without a merge that stands. Null for any other. */
export function closedAs({ end, record, alreadyDone, reverted }: Ticket): ClosedAs | null {
  if (end !== "cancelled") return null;
  if (reverted) return "reverted";
  return record.state === "done" || alreadyDone === "confirmed" ? "done" : "cancelled";
}

/** A label has an effect only when it is added or removed, so one that stays does not undo a person's later command. */
function recordTicket(before: Ticket | undefined, { id: ticket, ...record }: TrackedTicket): Event[] {
  if ((before && isFixed(before)) || isDeepStrictEqual(before?.record, record)) return [];
  const had = (label: string): boolean => before?.record.labels.includes(label) ?? false;
  const added = (label: string): boolean => record.labels.includes(label) && !had(label);
  const removed = (label: string): boolean => !record.labels.includes(label) && had(label);
  const started = before !== undefined && (before.inLane || before.step !== "spec" || before.revision > 0);
  const asking = before?.halt?.kind === "questions";

  const events: Event[] = [{ type: "ticket-recorded", ticket, record }];
  if (record.state !== "open" && !before?.end) events.push({ type: "cancelled", ticket, why: "It is closed or gone." });
  if (record.state === "open" && before?.end && before.record.state !== "open")
    events.push({ type: "reopened", ticket });
  if (added("hold")) events.push({ type: "held", ticket });
  if (removed("hold")) events.push({ type: "freed", ticket });
  if (added("ready-to-implement") && !started) events.push({ type: "moved", ticket, to: "implement" });
  if (added("needs-human-spec") && !asking) {
    events.push({ type: "asked", ticket, questions: ["It is labelled needs-human-spec. What should the agent know?"] });
  }
  if (removed("needs-human-spec") && asking) events.push({ type: "unblocked", ticket, note: "" });
  return events;
}
