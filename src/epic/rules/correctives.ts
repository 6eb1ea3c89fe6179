import { PLAIN } from "../../plain-names.js";
import { counted } from "../../words.js";
import type { Event, EventOf } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Epic } from "../model/state.js";
import { type Ending, ended } from "./outcomes.js";

type Corrective = Omit<EventOf<"corrective-created">, "type" | "ticket">;

/** A corrective has no blockers of its own, so the edges that it adds can close no cycle. */
export function corrective(epic: Epic, policy: Policy, sha: string | null, draft: Corrective): Event[] {
  const key = sha ? `${draft.cause}-${sha.slice(0, 7)}` : draft.cause;
  let ticket = sha ? key : `${key}-1`;
  for (let count = 2; epic.tickets.has(ticket); count++) ticket = `${key}-${count}`;
  const created: Event = { type: "corrective-created", ticket, ...draft };
  if (draft.depth <= policy.retryCeiling) return [created];
  const why = `${draft.depth - 1} correctives in a row have each needed another:\n${draft.description}`;
  return [created, { type: "blocked", ticket, why }];
}

/** A request for a change to the epic as a whole. */
export function revision(epic: Epic, policy: Policy, text: string): Event[] {
  const title = `Revise: ${text.trim().split("\n")[0]?.slice(0, 80)}`;
  return corrective(epic, policy, null, { cause: "revise", title, description: text, blocks: [], depth: 1 });
}

/** `verify` or `epic-review` did not pass the epic's head. */
export function finishFailed(ending: Ending, title: string, description: string): Event[] {
  const { epic, policy } = ending;
  const end = ended(ending, "findings", description);
  if (epic.finishCorrectives >= policy.retryCeiling) {
    const why = `The ${PLAIN.step[ending.step]} still fails after ${counted(epic.finishCorrectives, "corrective ticket")}:\n${description}`;
    return [end, { type: "blocked", ticket: null, why }];
  }
  return [end, ...corrective(epic, policy, epic.head, { cause: "gate", title, description, blocks: [], depth: 1 })];
}
