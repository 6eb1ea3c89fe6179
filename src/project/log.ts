import { existsSync } from "node:fs";
import { logFolder } from "../adapters/local-workers.js";
import type { Author, Entry, Event } from "../epic/model/events.js";
import { journalBranch } from "../epic/model/names.js";
import { findTicket } from "../epic/rules/commands.js";
import { describe, describeInFull, ticketIn } from "../epic/views/describe-event.js";
import type { Tips } from "../journal/port.js";
import type { Context } from "./context.js";
import { signedOffJournal } from "./steer.js";

/** An event with its place in the journal. `output` is the folder with its worker's output, if this host has it. */
export type LoggedEvent = Event & { epic: string; seq: number; at: string; author: Author; output?: string };

export function loggedEvents(epic: string, seq: number, { at, by, events }: Entry): LoggedEvent[] {
  return events.map((event) => ({ ...event, epic, seq, at, author: by }));
}

/** The journal's events, oldest first: all of them, or those about one ticket. */
export async function log(context: Context, id: string, ticket?: string): Promise<LoggedEvent[]> {
  const { epic } = await signedOffJournal(context, id);
  if (ticket !== undefined) findTicket(epic, ticket);
  return (await allEntries(context, id, await context.ports.remote.tips()))
    .flatMap((entry, index) => loggedEvents(id, index + 1, entry))
    .filter(about(ticket))
    .map((event) => withOutput(context, event));
}

export async function allEntries({ ports }: Context, id: string, tips: Tips): Promise<Entry[]> {
  const tip = tips.get(journalBranch(id));
  return (tip && (await ports.remote.entries(id, tip, null))) || [];
}

/** A filter for a ticket's events, its verdicts and its revert's events. It must be shown each event in order. */
export function about(ticket: string | undefined): (event: Event) => boolean {
  const tickets = new Set([ticket]);
  const merges = new Set<string>();
  return (event) => {
    if (ticket === undefined) return true;
    if (event.type === "corrective-created" && event.reverts === ticket) tickets.add(event.ticket);
    if (event.type === "verdict" || event.type === "ruled") return merges.has(event.sha);
    const isOwn = tickets.has(ticketIn(event) ?? undefined);
    if (isOwn && event.type === "merged") merges.add(event.sha);
    return isOwn;
  };
}

export function withOutput({ home }: Context, event: LoggedEvent): LoggedEvent {
  const output = "dispatch" in event && logFolder(home, event.epic, event.dispatch);
  return output && existsSync(output) ? { ...event, output } : event;
}

/** The event as one line for a person. Undefined for one that is not worth a line. */
function eventLine(epic: string, event: Event): string | undefined {
  const text = describe(event);
  return text && `${(ticketIn(event) ?? epic).padEnd(4)} ${text}`;
}

/** As `eventLine`, with nothing cut. Further lines are indented, so that none can pass for an event. */
export function eventInFull(epic: string, event: Event): string | undefined {
  const lines = describeInFull(event);
  return lines.length > 0 ? `${(ticketIn(event) ?? epic).padEnd(4)} ${lines.join("\n    ")}` : undefined;
}

export function eventLines(epic: string, events: Event[]): string[] {
  return events.flatMap((event) => eventLine(epic, event) ?? []);
}
