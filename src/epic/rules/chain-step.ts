import { suppose } from "../fold/index.js";
import type { Event } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type Epic, ticketOf } from "../model/state.js";
import { reviewMode } from "./mode.js";
import type { Action } from "./select.js";

/** The events that an ordinary step ends with. They change only one ticket, and the epic's head and totals. */
const ROUTINE: Event["type"][] = [
  "spent",
  "step-ended",
  "moved",
  "rework-wanted",
  "committed",
  "artifact-landed",
  "planned",
  "verified",
];

/** The ticket's next step, or the review of its merge, if that is what `choose` would pick once `events` are appended. */
export function onward(
  epic: Epic,
  policy: Policy,
  ticket: string,
  events: Event[],
  choose: (epic: Epic) => Action | undefined,
): Action | undefined {
  const wentOn = events.some(
    (event) => event.type === "step-ended" && (event.outcome === "passed" || event.outcome === "findings"),
  );
  if (wentOn && events.some(({ type }) => type === "merged")) {
    const action = choose(suppose(epic, events, ""));
    return action?.step === "coherence" ? action : undefined;
  }
  if (!wentOn || !events.every(({ type }) => ROUTINE.includes(type))) return undefined;
  const after = suppose(epic, events, "", (whole) => {
    const { usage, usageByTier, flakes } = whole;
    const tickets = new Map(whole.tickets).set(ticket, structuredClone(ticketOf(whole, ticket)));
    return { ...whole, ...structuredClone({ usage, usageByTier, flakes }), heads: [], tickets };
  });
  const action = choose(after);
  if (action?.ticket !== ticket) return undefined;
  // A new plan may change the mode, and with it which ticket goes next.
  return ticketOf(after, ticket).inLane || reviewMode(after, policy).length === 0 ? action : undefined;
}
