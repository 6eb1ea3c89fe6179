import { isActive, stateText } from "../epic/rules/epic-state.js";
import { whoseTurn } from "../epic/rules/turns.js";
import { epicsIn, type Journal, openJournal, readableJournals } from "../journal/journal.js";
import type { Ports } from "./ports.js";

/** The journals of the epics to work on, or why there is none. It writes nothing to the remote. */
export async function activeEpics(
  ports: Ports,
  named: string | undefined,
  maxEpics: number,
): Promise<Journal[] | string> {
  const tips = await ports.remote.tips();
  const isNamed = named !== undefined && epicsIn(tips).includes(named);
  const journals = isNamed ? [await openJournal(ports, named, tips)] : named ? [] : await readableJournals(ports, tips);
  // A task is for the machine on which a person asked for it.
  const active = journals.map(({ epic }) => epic).filter((epic) => isActive(epic) && (isNamed || !epic.task));
  const chosen = whoseTurn(active, named, maxEpics).flatMap((turn) => journals.filter(({ epic }) => epic === turn));
  if (chosen.length > 0) return chosen;
  if (active.length > 1) return "More than one epic is signed off: name the one to work on.";
  if (!named) return "No epic is active.";
  return journals[0] ? whyInactive(journals[0]) : `${named} is not signed off.`;
}

export function whyInactive({ epic }: Journal): string {
  return `${epic.id} is ${epic.paused ? "paused" : stateText(epic)}.`;
}
