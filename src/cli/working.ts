import type { Context } from "../project/context.js";
import { checkFork, payersOf, type WorkOptions, workOnEpic } from "../project/drive.js";
import { printError, printJson, printProgress, printText } from "./output.js";
import { stopSignal } from "./signals.js";
import { progressView } from "./views/progress.js";
import { exitText } from "./views/status.js";

/** Gets a volunteer ready. True if they have a new key, which a context must be opened again to use. */
export async function joinAloud(context: Context, fork: string): Promise<boolean> {
  checkFork(context, fork);
  const { hasNewKey, notes } = await (await import("../project/swarm/join.js")).join(context, fork);
  notes.forEach(printProgress);
  return hasNewKey;
}

/** Works with progress on show, says how it ended, and sets the exit code. */
export async function workAloud(context: Context, options: WorkOptions, json: boolean): Promise<void> {
  const view = progressView(json, context);
  view.report({ type: "note", text: `Who pays: ${payersOf(context.config)}.` });
  const { exit, reason, error } = await workOnEpic(context, { ...options, signal: stopSignal() }, view.report);
  view.close();

  if (exit === "error") process.exitCode = printError(error, json);
  if (json) printJson({ type: "exit", exit, reason });
  else if (exit !== "error") printText(exitText({ exit, reason }));
}
