import type { Context } from "../project/context.js";
import { type Driven, type DriveRequest, driveEpic, payersOf } from "../project/drive.js";
import { describeEpic, status } from "../project/status.js";
import { unrecordedEdits } from "../project/unsynced-tickets.js";
import { printError, printJson, printProgress, printText } from "./output.js";
import { stopSignal } from "./signals.js";
import { progressView } from "./views/progress.js";
import { exitText, headline, waitsText } from "./views/status.js";

/** Drives with progress on show, says how it ended and what waits on the person, and sets the exit code. */
export async function driveAloud(context: Context, options: DriveRequest, json: boolean): Promise<Driven> {
  const view = progressView(json, context);
  let edits: Promise<string | undefined> | undefined;
  const report: typeof view.report = (progress) => {
    if (progress.type === "entry" && !edits) {
      view.report({ type: "note", text: `Who pays: ${payersOf(context.config)}.` });
      edits = unrecordedEdits(context, progress.epic);
      void edits.then((text) => text && view.report({ type: "note", text }));
    }
    view.report(progress);
  };
  const driven = await driveEpic(context, { ...options, signal: stopSignal() }, report);
  await edits;
  view.close();

  const { exit, reason, epic, error } = driven;
  if (exit === "error") process.exitCode = printError(error, json);
  if (exit === "taken-over") process.exitCode = 3;
  // An epic that is named and not signed off may be a slip of the hand: reading it says so.
  const unsigned = exit === "no-op" && !epic && options.epic ? await status(context, options.epic) : undefined;
  const brief = exit === "error" || exit === "taken-over" || driven.otherDriver;
  const stands = unsigned ?? (epic && !brief ? await describeEpic(context, epic) : undefined);
  if (!edits) stands?.warnings.forEach(printProgress);

  if (json)
    printJson({
      type: "exit",
      exit,
      reason,
      ...(stands && { epic: stands.epic, state: stands.state, waitingOn: stands.waitingOn }),
    });
  else if (exit !== "error") {
    const parts = stands
      ? [exit !== "no-op" && (stands.summary ?? headline(stands)), exitText(driven), waitsText(stands)]
      : [exitText(driven)];
    printText((exit === "no-op" ? "" : "\n") + parts.filter(Boolean).join("\n\n"));
  }
  return driven;
}
