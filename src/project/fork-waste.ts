import { attemptsIn, type TimedAttempt, type TimedWaste, timedWaste } from "../epic/views/fork-waste.js";
import { epicsIn, openEach, openJournal } from "../journal/journal.js";
import type { Context } from "./context.js";
import { allEntries } from "./log.js";

/** What forks' work has cost, in all of the project's epics. A journal that cannot be read is left out, with a note. */
export async function forkWaste(context: Context): Promise<TimedWaste> {
  const { ports } = context;
  const tips = await ports.remote.tips();
  const { opened, faults } = await openEach(epicsIn(tips), async (id): Promise<TimedAttempt[]> => {
    // This refuses the epic of another project.
    await openJournal(ports, id, tips);
    return attemptsIn(id, await allEntries(context, id, tips));
  });
  for (const [id, { message }] of faults) ports.report({ type: "note", text: `${id} is not counted: ${message}` });
  return timedWaste(opened.flat());
}
