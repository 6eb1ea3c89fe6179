import type { Context } from "../driver/context.js";
import type { Progress } from "../driver/ports.js";
import { type WorkOptions, work } from "../driver/work.js";
import { payersOf } from "./driving.js";
import { printError, printJson, printText } from "./output.js";
import { stopSignal } from "./signals.js";
import { progressView } from "./views/progress.js";

/** Works with progress on show, says how it ended, and sets the exit code. */
export async function workAloud(context: Context, options: WorkOptions, json: boolean): Promise<void> {
  const view = progressView(json);
  const report = (progress: Progress): void => view.report(progress);
  report({ type: "note", text: `Who pays: ${payersOf(context.config)}.` });
  const setting = { ...context, ports: { ...context.ports, report } };
  const { exit, reason, error } = await work(setting, { ...options, signal: stopSignal() });
  view.close();

  if (exit === "error") process.exitCode = printError(error, json);
  if (json) printJson({ type: "exit", exit, reason });
  else if (exit !== "error") printText(`${exit}: ${reason}`);
}
