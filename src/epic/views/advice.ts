import { commandLine, oneLine } from "../../words.js";
import type { Event } from "../model/events.js";
import { ticketBranch } from "../model/names.js";
import { type Epic, type Ticket, ticketOf } from "../model/state.js";
import type { Command } from "../rules/commands.js";
import { dependentsOf } from "../rules/reverts.js";

/** What a person should know after their command, beyond its events. `epic` has those already. */
export function adviceOn(epic: Epic, order: Command, events: Event[]): string[] {
  if (events.length === 0) return [];
  switch (order.command) {
    case "tell":
      return onNote(epic, ticketOf(epic, order.ticket), order.now);
    case "hand-back": {
      const isIdle = !order.unfinished && !ticketOf(epic, order.ticket).handedBack;
      return isIdle
        ? [`You have pushed nothing to ${ticketBranch(epic, order.ticket)}, so it goes on from where it was.`]
        : [];
    }
    case "revert":
      return onRevert(epic, ticketOf(epic, order.ticket));
    case "close":
      return [
        "Its branches stay until the first `drover janitor` after 14 days. Its journal stays for good.",
        ...[epic, ...epic.tickets.values()].flatMap((subject) =>
          subject.pullRequest && !("end" in subject && subject.end)
            ? `Close its pull request yourself: ${subject.pullRequest.url}`
            : [],
        ),
      ];
    default:
      return [];
  }
}

function onNote(epic: Epic, { id, halt, held, taken, running }: Ticket, now = false): string[] {
  if (halt || held || taken) return [`${id} still waits on you: ${commandLine("drover", "status", epic.id)}`];
  return now && !running?.restart ? [`No agent is at work on ${id}, so the next one gets the note.`] : [];
}

function onRevert(epic: Epic, ticket: Ticket): string[] {
  const { id, mergeSha } = ticket;
  const merged = dependentsOf(epic, ticket).flatMap((other) => (other.end === "merged" ? other.id : []));
  const decisions = epic.decisions.filter(({ merge }) => merge !== null && merge === mergeSha);
  return [
    ...decisions.map((decision) => `The decision ${decision.id} is withdrawn: ${oneLine(decision.text)}`),
    ...(merged.length > 0
      ? [`These depend on ${id}, are merged, and stay unless you revert them too: ${merged.join(", ")}`]
      : []),
    `${id} counts as reverted once that has passed verify and landed.`,
  ];
}
