import { suppose } from "../fold/index.js";
import type { Event, EventOf } from "../model/events.js";
import { type Epic, subjectOf, ticketOf } from "../model/state.js";

const MOST_NAMED = 8;

function named(ids: string[]): string {
  const more = ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : "";
  return ids.slice(0, MOST_NAMED).join(", ") + more;
}

function ofType<T extends Event["type"]>(events: Event[], type: T): EventOf<T>[] {
  return events.filter((event): event is EventOf<T> => event.type === type);
}

/** What these events of a person would do to the epic as it stands, in sentences. */
export function effectOf(epic: Epic, events: Event[]): string {
  const about = (type: "sent-back" | "held", say: (ids: string) => string): string[] => {
    const ids = ofType(events, type).map(({ ticket }) => ticket);
    return ids.length > 0 ? [say(named(ids))] : [];
  };
  return [
    ...events.flatMap((event) => sentenceOf(epic, event, events) || []),
    ...about("sent-back", (ids) => `Sends ${ids} back for a new spec.`),
    ...about("held", (ids) => `Puts ${ids} on hold.`),
  ].join(" ");
}

function sentenceOf(epic: Epic, event: Event, events: Event[]): string | false {
  const alsoHas = (type: "freed" | "unblocked", id: string): boolean =>
    events.some((other) => other.type === type && other.ticket === id);
  switch (event.type) {
    case "unblocked": {
      const { ticket } = event;
      const staysHeld = ticket !== null && ticketOf(epic, ticket).held && !alsoHas("freed", ticket);
      const sentence = unblocking(epic, event, events);
      return sentence && `${sentence}${staysHeld ? " It stays on hold." : ""}`;
    }
    case "freed": {
      const staysStopped = ticketOf(epic, event.ticket).halt && !alsoHas("unblocked", event.ticket);
      return `Lifts the hold on ${event.ticket}.${staysStopped ? " It still waits for you, for its other reason." : ""}`;
    }
    case "resumed":
      return "Steps may start again.";
    case "ruled":
      return ofRuling(epic, event, events);
    case "decided":
      return `Records the decision ${event.id} as signed off${event.supersedes.length > 0 ? `, in place of ${named(event.supersedes)}` : ""}.`;
    case "baselined":
      return event.ids.length > 0 && `Counts ${named(event.ids)} as signed off.`;
    case "withdrawn":
      return (
        event.ids.length > 0 &&
        `Withdraws ${named(event.ids)}${event.restored.length > 0 ? `, and puts ${named(event.restored)} back in force` : ""}.`
      );
    case "corrective-created": {
      const isScoped = ofType(events, "ruled").some(({ ruling }) => ruling.startsWith("redirect:"));
      if (event.reverts) return `Makes the ticket ${event.ticket}, which takes ${event.reverts} out again.`;
      return `Makes the corrective ticket ${event.ticket}${isScoped ? " with your scope" : ""}${event.blocks.length > 0 ? `, and has ${named(event.blocks)} wait for it` : ""}.`;
    }
    case "blocked":
      return `${event.ticket} starts out blocked, since too many correctives came before it.`;
    case "told":
      return telling(epic, event);
    default:
      return false;
  }
}

function telling(epic: Epic, event: EventOf<"told">): string {
  const before = ticketOf(epic, event.ticket);
  const withItAlone = (whole: Epic): Epic => ({ ...whole, tickets: new Map([[before.id, structuredClone(before)]]) });
  const { step, running } = ticketOf(suppose(epic, [event], "", withItAlone), before.id);
  if (step !== before.step || (before.running && !running))
    return `${before.id} is reviewed again before it merges, with the note.`;
  return running?.restart
    ? "Restarts the step in flight with the note. Its work is kept, and it costs no attempt."
    : "The next step gets the note.";
}

function unblocking(epic: Epic, { ticket, allowed }: EventOf<"unblocked">, events: Event[]): string | false {
  const { halt, attempts, objections } = subjectOf(epic, ticket);
  if (allowed) {
    const isSecret = objections.some(({ guard, action }) => guard === "secrets" && action !== "note");
    return `Lets through what the guards stopped in ${ticket}${isSecret ? ", the secret too" : ""}, and nothing more.`;
  }
  if (ticket === null) {
    const unpriced = epic.unpriced && "The epic goes on, though a run reported no cost.";
    return [halt && "Tries the epic's own step again.", unpriced].filter(Boolean).join(" ");
  }
  if (events.some(({ type }) => type === "fork-refused")) return `Refuses the fork's work on ${ticket}.`;
  if (halt?.kind === "questions") return `${ticket} goes on, and its agent gets what you write.`;
  if (halt?.kind === "guard") return `Sends ${ticket} back to its author, to do without it.`;
  if (halt) return `Tries ${ticket} again, with all of its attempts.`;
  return attempts > 0 && `Gives ${ticket} all of its attempts again.`;
}

/** What a ruling leaves undone is a part of its effect. */
function ofRuling(epic: Epic, { sha }: EventOf<"ruled">, events: Event[]): string | false {
  const verdict = epic.verdicts.findLast((entry) => entry.sha === sha);
  const proposes = verdict?.flags.includes("GATE1_AMENDMENT") && verdict.decisions.length > 0;
  if (proposes && ofType(events, "decided").length === 0) return "Records none of its decisions.";
  return events.length === 1 && "The merge stands as it is.";
}
