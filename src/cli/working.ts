import type { Progress } from "../driver/ports.js";
import { type WorkOptions, work } from "../driver/work.js";
import { DroverError } from "../errors.js";
import { absoluteUrl } from "../leases/stores/git/location.js";
import type { Context } from "../project/context.js";
import { payersOf } from "./driving.js";
import { printError, printJson, printText } from "./output.js";
import { stopSignal } from "./signals.js";
import { progressView } from "./views/progress.js";
import { exitText } from "./views/status.js";

/** Works with progress on show, says how it ended, and sets the exit code. */
export async function workAloud(context: Context, options: WorkOptions, json: boolean): Promise<void> {
  if (options.fork !== undefined) checkFork(context, options.fork);
  const view = progressView(json);
  const report = (progress: Progress): void => view.report(progress);
  report({ type: "note", text: `Who pays: ${payersOf(context.config)}.` });
  const setting = { ...context, ports: { ...context.ports, report } };
  const { exit, reason, error } = await work(setting, { ...options, signal: stopSignal() });
  view.close();

  if (exit === "error") process.exitCode = printError(error, json);
  if (json) printJson({ type: "exit", exit, reason });
  else if (exit !== "error") printText(exitText({ exit, reason }));
}

/** A fork holds at best a stale copy of the journal, so it cannot stand in for the project's remote. */
function checkFork({ clone, checkout }: Context, fork: string): void {
  const bare = (url: string): string => url.replace(/(\.git)?\/*$/, "");
  if (fork.trim() !== "" && bare(absoluteUrl(fork, checkout.root)) !== bare(clone.url)) return;
  const hint = "Clone the project itself, and give --fork the URL of your fork.";
  throw new DroverError("usage", "--fork must name another repository than this clone's remote.", hint);
}
