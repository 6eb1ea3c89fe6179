import type { Epic } from "../epic/model/state.js";
import { closedAs } from "../epic/rules/tracker-diff.js";
import type { TrackedEpic } from "../trackers/contract.js";
import { markDone } from "../trackers/files-mark-done.js";

/** Of a merged epic, the files of the finished tickets that did not say so. Each is a path from the top of the checkout. */
export interface FinishedFiles {
  /** Those that now do. */
  marked: string[];
  /** Those that `--mark-done` would mark. */
  unmarked: string[];
  warnings: string[];
}

/** Finds those files, and with `mark` sets their status. A ticket that was cancelled or left undone is not touched. */
export function finishedFiles(root: string, epic: Epic, tracked: TrackedEpic, mark: boolean): FinishedFiles {
  const files: FinishedFiles = { marked: [], unmarked: [], warnings: [] };
  for (const { id, state, description, source } of tracked.tickets) {
    const ticket = epic.tickets.get(id);
    if (state !== "open" || !ticket || (ticket.end !== "merged" && closedAs(ticket) !== "done")) continue;
    if (description !== ticket.record.description)
      files.warnings.push(`${source} is left open, because its text is no longer what was delivered.`);
    else if (!mark) files.unmarked.push(source);
    else if (markDone(root, id, source)) files.marked.push(source);
    else files.warnings.push(`${source} could not be marked without changing more. Write "status: done" in it.`);
  }
  return files;
}
