import type { Event } from "../../epic/model/events.js";
import { describe, ticketIn } from "../../epic/views/describe-event.js";

/** One line, or none for an event that needs none. */
export function eventLine(epic: string, event: Event): string | undefined {
  const text = describe(event);
  return text && `${(ticketIn(event) ?? epic).padEnd(4)} ${text}`;
}

export function eventLines(epic: string, events: Event[]): string[] {
  return events.flatMap((event) => eventLine(epic, event) ?? []);
}
