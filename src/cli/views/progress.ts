import { createLogUpdate } from "log-update";
import colors from "picocolors";
import { formatDuration } from "../../duration.js";
import { PLAIN } from "../../plain-names.js";
import { eventLines, loggedEvents } from "../../project/log.js";
import { type Activity, activityOf, type Progress } from "../../project/progress.js";
import { costOf, oneLine } from "../../words.js";
import { inert, printJson, printProgress } from "../output.js";

const BAR_WIDTH = 24;
const ESCALATIONS = { ...PLAIN.wait, ...PLAIN.escalation };

interface ProgressView {
  report(progress: Progress): void;
  close(): void;
}

/** JSON lines for a program, a live panel for a terminal, and plain lines for a pipe. */
export function progressView(json: boolean): ProgressView {
  if (json) return { report: reportJson, close: () => undefined };
  return process.stderr.isTTY && process.env.TERM !== "dumb"
    ? liveView()
    : { report: (progress) => linesOf(progress, true).forEach(printProgress), close: () => undefined };
}

function reportJson(progress: Progress): void {
  if (progress.type === "entry") loggedEvents(progress.epic.id, progress.epic.seq, progress.entry).forEach(printJson);
  else if (progress.type === "escalation") printJson({ type: "escalation", ...progress.escalation });
  else printProgress(progress.text);
}

function linesOf(progress: Progress, withStarts: boolean): string[] {
  if (progress.type === "note") return [progress.text];
  if (progress.type === "escalation") {
    const { kind, ticket, epic, why } = progress.escalation;
    return [`Needs you: ${ticket ?? epic ?? "Drover"} · ${ESCALATIONS[kind]} · ${oneLine(why)}`];
  }
  const { epic, entry } = progress;
  const time = new Date(entry.at).toTimeString().slice(0, 8);
  const events = entry.events.filter(({ type }) => type !== "run-ended" && (withStarts || type !== "step-started"));
  return eventLines(epic.id, events).map((line) => `${time} ${line}`);
}

function liveView(): ProgressView {
  const panel = createLogUpdate(process.stderr, { showCursor: true });
  const began = Date.now();
  let activity: Activity | undefined;
  const draw = (): void => void (activity && panel(panelText(activity, began)));
  const timer = setInterval(draw, 1000).unref();
  return {
    report(progress) {
      if (progress.type === "entry") activity = activityOf(progress.epic);
      panel.clear();
      linesOf(progress, false).forEach(printProgress);
      draw();
    },
    close() {
      clearInterval(timer);
      panel.clear();
    },
  };
}

function panelText({ merged, wanted, usage, running }: Activity, began: number): string {
  const { green, dim, cyan } = colors.createColors(!process.env.NO_COLOR);
  const filled = Math.round((BAR_WIDTH * merged) / Math.max(1, wanted));
  const since = (ms: number): string => formatDuration(Math.max(1000, Date.now() - ms));
  const steps = running.map(
    ({ id, title, step, at }) =>
      `  ${cyan(`${inert(id)} ${PLAIN.step[step]}`)} ${dim(`${since(Date.parse(at))} · ${inert(oneLine(title, 50))}`)}`,
  );
  const bar = green("█".repeat(filled)) + dim("░".repeat(BAR_WIDTH - filled));
  return ["", `${bar} ${merged}/${wanted} merged · ${since(began)} · ${costOf(usage)}`, ...steps].join("\n");
}
