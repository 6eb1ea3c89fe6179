import type { Context } from "../project/context.js";
import { payersOf, type WorkOptions, workOnEpic } from "../project/drive.js";
import { printError, printJson, printText } from "./output.js";
import { stopSignal } from "./signals.js";
import { progressView } from "./views/progress.js";
import { exitText } from "./views/status.js";

/** In place of a reason that was just printed as a note. */
const ONCE_OVER = "With --once it does not wait. Run it again to go on.";

/** Works with progress on show, says how it ended, and sets the exit code. */
export async function workAloud(context: Context, options: WorkOptions, json: boolean): Promise<void> {
  const view = progressView(json, context);
  view.report({ type: "note", text: `Who pays: ${payersOf(context.config)}.` });
  let lastNote: string | undefined;
  const { exit, reason, error } = await workOnEpic(context, { ...options, signal: stopSignal() }, (progress) => {
    if (progress.type === "note") lastNote = progress.text;
    view.report(progress);
  });
  view.close();

  if (exit === "error") process.exitCode = printError(error, json);
  if (json) printJson({ type: "exit", exit, reason });
  else if (exit !== "error") printText(exitText({ exit, reason: reason === lastNote ? ONCE_OVER : reason }));
}
