import { closest } from "fastest-levenshtein";
import { DroverError } from "../../errors.js";
import { commandLine } from "../../words.js";
import { MAX_TEXT_LENGTH } from "../model/choice.js";
import type { Event } from "../model/events.js";
import { ticketBranch } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, isOver, type Ticket, unfinished } from "../model/state.js";
import { revision } from "./correctives.js";
import { allowed, declinedOffer } from "./guards.js";
import { revertOrdered, withHolds } from "./reverts.js";
import { handedBack } from "./steering.js";

/** What a person can tell an epic that is signed off. */
export type Command =
  | { command: "answer"; ticket: string; text: string }
  /** With `only`, it ends that one wait, and leaves the rest. */
  | { command: "unblock"; ticket?: string; note?: string; only?: "block" | "hold" }
  | { command: "hold" | "cancel" | "allow" | "take" | "revert"; ticket: string }
  | { command: "tell"; ticket: string; text: string; now?: boolean }
  | { command: "hand-back"; ticket: string; unfinished?: boolean }
  | { command: "pause" | "resume" | "close" }
  | { command: "revise"; text: string };

/** The events of a person's command: none if it is already so. One that makes no sense now throws. `tips` is by branch. */
export function commanded(epic: Epic, policy: Policy, order: Command, tips: ReadonlyMap<string, string>): Event[] {
  if (epic.closed && order.command === "close") return [];
  refuseIfOver(epic);
  switch (order.command) {
    case "close":
      return [{ type: "closed" }];
    case "tell":
      return [{ type: "told", ticket: openTicket(epic, order.ticket).id, note: checked(order.text), now: !!order.now }];
    case "take":
      return openTicket(epic, order.ticket).taken ? [] : [{ type: "taken", ticket: order.ticket }];
    case "hand-back":
      return handedBack(
        epic,
        openTicket(epic, order.ticket),
        tips.get(ticketBranch(epic, order.ticket)),
        order.unfinished,
      );
    case "revert":
      return revertOrdered(epic, findTicket(epic, order.ticket));
    case "pause":
      return epic.paused ? [] : [{ type: "paused" }];
    case "resume":
      return epic.paused ? [{ type: "resumed" }] : [];
    case "revise":
      return revision(epic, policy, checked(order.text));
    case "hold":
      return openTicket(epic, order.ticket).held ? [] : [{ type: "held", ticket: order.ticket }];
    case "cancel":
      if (findTicket(epic, order.ticket).end === "cancelled") return [];
      return withHolds(epic, [
        { type: "cancelled", ticket: openTicket(epic, order.ticket).id, why: "Cancelled by a person." },
      ]);
    case "allow":
      return allowed(epic, openTicket(epic, order.ticket));
    case "answer":
      return answer(epic, openTicket(epic, order.ticket), checked(order.text));
    case "unblock":
      return unblock(epic, order.ticket, order.note ? checked(order.note) : "", order.only);
  }
}

function refuseIfOver(epic: Epic): void {
  if (!isOver(epic)) return;
  throw new DroverError(
    "usage",
    `${epic.id} is ${epic.merged ? "merged" : "closed"}.`,
    "Put further work in a new epic.",
  );
}

function answer(epic: Epic, ticket: Ticket, note: string): Event[] {
  if (ticket.halt?.kind === "questions") return [{ type: "unblocked", ticket: ticket.id, note }];
  const hint = `To give its next worker a note: ${commandLine("drover", "unblock", epic.id, ticket.id)} --note TEXT`;
  throw new DroverError("usage", `${ticket.id} has no open question.`, hint);
}

function unblock(epic: Epic, id: string | undefined, note: string, only?: "block" | "hold"): Event[] {
  if (only === "hold" && (id === undefined || note))
    throw new DroverError("usage", "--only hold needs a ticket, and takes no note.", "Give a note with `drover tell`.");
  if (id !== undefined) {
    const freed: Event[] = openTicket(epic, id).held && only !== "block" ? [{ type: "freed", ticket: id }] : [];
    if (only === "hold") return freed;
    return [...declinedOffer(openTicket(epic, id), note), { type: "unblocked", ticket: id, note }, ...freed];
  }
  const stuck = only
    ? []
    : unfinished(epic).filter(({ halt, attempts }) => (halt ? halt.kind === "blocked" : attempts > 0));
  const subjects = [null, ...stuck.map((ticket) => ticket.id)];
  const lifted: Event[] = epic.capacity && !only ? [{ type: "capacity-restored" }] : [];
  return [...subjects.map((ticket): Event => ({ type: "unblocked", ticket, note })), ...lifted];
}

export function findTicket(epic: Epic, id: string): Ticket {
  const ticket = epic.tickets.get(id);
  if (ticket) return ticket;
  const nearest = closest(id.slice(0, 200), [...epic.tickets.keys()]);
  const hint = `Did you mean "${nearest}"? A new ticket file needs \`${commandLine("drover", "sync", epic.id)}\` first.`;
  throw new DroverError("usage", `${epic.id} has no ticket "${id}".`, hint);
}

function openTicket(epic: Epic, id: string): Ticket {
  const ticket = findTicket(epic, id);
  if (!ticket.end) return ticket;
  throw new DroverError(
    "usage",
    `${id} is already ${ticket.reverted ? "reverted" : ticket.end}.`,
    "Ask for a change with `drover revise`.",
  );
}

function checked(text: string): string {
  if (text.trim() === "") throw new DroverError("usage", "The text is empty.", "Say what the agent should know.");
  if (text.length <= MAX_TEXT_LENGTH) return text;
  const hint = "Shorten it, or name a file in the repository.";
  throw new DroverError("usage", `The text is longer than ${MAX_TEXT_LENGTH} characters.`, hint);
}
