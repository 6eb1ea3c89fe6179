import type { Context } from "../project/context.js";
import { branchToMerge, type Driven, type DriveRequest, driveEpic, payersOf } from "../project/drive.js";
import { describeEpic, type EpicStatus, status } from "../project/status.js";
import { unrecordedEdits } from "../project/unsynced-tickets.js";
import { printError, printJson, printProgress, printText } from "./output.js";
import { stopSignal } from "./signals.js";
import { progressView } from "./views/progress.js";
import { exitText, headline, waitsText } from "./views/status.js";

/** Drives with progress on show, says how it ended and what waits on the person, and sets the exit code. */
export async function driveAloud(context: Context, options: DriveRequest, json: boolean): Promise<Driven> {
  const view = progressView(json, context);
  const edits = new Map<string, Promise<unknown>>();
  const report: typeof view.report = (progress) => {
    if (progress.type === "entry" && !edits.has(progress.epic.id)) {
      if (edits.size === 0) view.report({ type: "note", text: `Who pays: ${payersOf(context.config)}.` });
      const looking = unrecordedEdits(context, progress.epic);
      edits.set(
        progress.epic.id,
        looking.then((text) => text && view.report({ type: "note", text })),
      );
    }
    view.report(progress);
  };
  const driven = await driveEpic(context, { ...options, signal: stopSignal() }, report);
  await Promise.all(edits.values());
  view.close();

  const endings: Ending[] = [];
  for (const each of driven.each ?? [driven]) {
    const stands = await standing(context, each, options.epic);
    if (stands && !edits.has(stands.epic)) stands.warnings.forEach(printProgress);
    endings.push({ ...each, stands });
  }
  for (const { exit, error } of endings) if (exit === "error") process.exitCode = printError(error, json);
  if (driven.exit === "taken-over") process.exitCode = 3;

  const texts = endings.filter(({ exit }) => exit !== "error").map((ending) => endingText(ending, !!driven.each));
  if (json) {
    const gravest = endings.find(({ exit }) => exit === driven.exit) ?? driven;
    printJson({
      type: "exit",
      ...endingJson(context, gravest),
      ...(driven.each && { epics: endings.map((ending) => endingJson(context, ending)) }),
    });
  } else if (texts.length > 0) printText((driven.exit === "no-op" ? "" : "\n") + texts.join("\n\n\n"));
  return driven;
}

/** How the drive ended on one epic, and where that epic then stands. */
type Ending = Driven & { stands?: EpicStatus };

async function standing(
  context: Context,
  { exit, epic, otherDriver }: Driven,
  named?: string,
): Promise<EpicStatus | undefined> {
  // An epic that is named and not signed off may be a slip of the hand: reading it says so.
  if (exit === "no-op" && !epic && named) return status(context, named);
  return epic && exit !== "error" && exit !== "taken-over" && !otherDriver ? describeEpic(context, epic) : undefined;
}

function endingJson(context: Context, { exit, reason, epic, stands }: Ending): object {
  if (stands) {
    const { branch, state, nothingToMerge, waitingOn } = stands;
    return { exit, reason, epic: stands.epic, branch, state, nothingToMerge, waitingOn };
  }
  return { exit, reason, ...(epic?.hasOwnLease && { epic: epic.id, branch: branchToMerge(epic, context.policy) }) };
}

function endingText(ending: Ending, isOneOfSeveral: boolean): string {
  const { exit, epic, stands } = ending;
  if (!stands) return `${isOneOfSeveral && epic ? `${epic.id}: ` : ""}${exitText(ending)}`;
  const lead = exit === "no-op" ? isOneOfSeveral && headline(stands) : (stands.summary ?? headline(stands));
  return [lead, exitText(ending), waitsText(stands)].filter(Boolean).join("\n\n");
}
