import type { Author } from "../../epic/model/events.js";
import type { Policy } from "../../epic/model/policy.js";
import type { Epic } from "../../epic/model/state.js";
import { waitingOn } from "../../epic/views/waits.js";
import { messageOf } from "../../errors.js";
import type { Journal } from "../../journal/journal.js";
import type { Escalation, Ports } from "../ports.js";

/** Prints the escalation and sends it. False if it could not be sent. */
export async function tell(ports: Ports, escalation: Escalation): Promise<boolean> {
  ports.report({ type: "escalation", escalation });
  try {
    await ports.notify(escalation);
    return true;
  } catch (error) {
    ports.report({ type: "note", text: `The escalation was not sent, and will be tried again: ${messageOf(error)}` });
    return false;
  }
}

export function escalationsOf(epic: Epic, policy: Policy): Escalation[] {
  return waitingOn(epic, policy).flatMap(({ key, ...wait }) => (key ? [{ ...wait, key, epic: epic.id }] : []));
}

/** Sends those that the journal does not have, and then records them: a crash between the two repeats the same key. */
export async function escalate(ports: Ports, journal: Journal, by: Author, escalations: Escalation[]): Promise<void> {
  for (const escalation of escalations) {
    const { key } = escalation;
    if (journal.epic.escalated.has(key) || !(await tell(ports, escalation))) continue;
    await journal.append(by, (epic) => (epic.escalated.has(key) ? [] : [{ type: "escalated", key }]));
  }
}

/** Catches the tracker up with the journal. A failure never stops a run: the next call sends what is missing. */
export async function mirror({ board, report }: Ports, epic: Epic): Promise<void> {
  if (epic.task) return;
  await board?.mirror(epic).catch((error: unknown) => {
    report({ type: "note", text: `The tracker's mirror lags: ${messageOf(error)}` });
  });
}
