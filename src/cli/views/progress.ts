import { createLogUpdate } from "log-update";
import colors from "picocolors";
import { formatDuration } from "../../duration.js";
import { PLAIN, waitName } from "../../plain-names.js";
import type { Context } from "../../project/context.js";
import { eventLines, loggedEvents } from "../../project/log.js";
import { type Activity, activityOf, type Progress } from "../../project/progress.js";
import { oneLine } from "../../words.js";
import { inert, printJson, printProgress } from "../output.js";
import { outlookText } from "./estimate.js";
import { queueText } from "./status.js";

const BAR_WIDTH = 24;

interface ProgressView {
  report(progress: Progress): void;
  close(): void;
}

/** JSON lines for a program, a live panel for a terminal, and plain lines for a pipe. */
export function progressView(json: boolean, { policy }: Pick<Context, "policy">): ProgressView {
  if (json) return { report: reportJson, close: () => undefined };
  const look: Look = (progress) => (progress.type === "entry" ? activityOf(progress.epic, policy) : undefined);
  const seen = new Set<string>();
  const namesEpic: NamesEpic = (epic) => seen.add(epic).size > 1 || policy.maxEpics > 1;
  return (process.stderr.isTTY && process.env.TERM !== "dumb" ? liveView : plainView)(look, namesEpic);
}

/** Whether a line about the epic must say so, since tickets of several epics may have the same id. */
type NamesEpic = (epic: string) => boolean;

type Look = (progress: Progress) => Activity | undefined;

/** After each merge's verdict, a line says what the panel would show. */
function plainView(look: Look, namesEpic: NamesEpic): ProgressView {
  return {
    report(progress) {
      linesOf(progress, true, namesEpic).forEach(printProgress);
      const activity =
        progress.type === "entry" && progress.entry.events.some(({ type }) => type === "verdict") && look(progress);
      if (activity) printProgress(`${activity.merged}/${activity.wanted} merged · ${outlookText(activity)}`);
    },
    close: () => undefined,
  };
}

function reportJson(progress: Progress): void {
  if (progress.type === "entry") loggedEvents(progress.epic.id, progress.epic.seq, progress.entry).forEach(printJson);
  else if (progress.type === "escalation") printJson({ type: "escalation", ...progress.escalation });
  else printProgress(progress.text);
}

function linesOf(progress: Progress, withStarts: boolean, namesEpic: NamesEpic): string[] {
  if (progress.type === "note") return [progress.text];
  if (progress.type === "escalation") {
    const { ticket, epic, why } = progress.escalation;
    const about = ticket && epic && namesEpic(epic) ? `${epic} ${ticket}` : (ticket ?? epic ?? "Drover");
    return [`Needs you: ${about} · ${waitName(progress.escalation)} · ${oneLine(why)}`];
  }
  const { epic, entry } = progress;
  const time = new Date(entry.at).toTimeString().slice(0, 8);
  const events = entry.events.filter(({ type }) => type !== "run-ended" && (withStarts || type !== "step-started"));
  const named = (line: string): string =>
    namesEpic(epic.id) && !line.startsWith(`${epic.id} `) ? `${epic.id} ${line}` : line;
  return eventLines(epic.id, events).map((line) => `${time} ${named(line)}`);
}

function liveView(look: Look, namesEpic: NamesEpic): ProgressView {
  const panel = createLogUpdate(process.stderr, { showCursor: true });
  const began = Date.now();
  const activities = new Map<string, Activity>();
  const draw = (): void => {
    const texts = [...activities].map(([epic, activity]) =>
      panelText(activity, began, namesEpic(epic) ? `${epic} ` : ""),
    );
    if (texts.length > 0) panel(texts.join("\n"));
  };
  const timer = setInterval(draw, 1000).unref();
  return {
    report(progress) {
      const activity = look(progress);
      if (activity && progress.type === "entry") activities.set(progress.epic.id, activity);
      panel.clear();
      linesOf(progress, false, namesEpic).forEach(printProgress);
      draw();
    },
    close() {
      clearInterval(timer);
      panel.clear();
    },
  };
}

function panelText(activity: Activity, began: number, name: string): string {
  const { merged, wanted, running, queue } = activity;
  const { green, dim, cyan } = colors.createColors(!process.env.NO_COLOR);
  const filled = Math.round((BAR_WIDTH * merged) / Math.max(1, wanted));
  const since = (ms: number): string => formatDuration(Math.max(1000, Date.now() - ms));
  const steps = running.map(
    ({ id, title, step, at }) =>
      `  ${cyan(`${inert(id)} ${PLAIN.step[step]}`)} ${dim(`${since(Date.parse(at))} · ${inert(oneLine(title, 50))}`)}`,
  );
  if (queue.length > 0) steps.push(`  ${cyan(inert(queueText(queue)))}`);
  const bar = green("█".repeat(filled)) + dim("░".repeat(BAR_WIDTH - filled));
  return ["", `${name}${bar} ${merged}/${wanted} merged · ${since(began)} · ${outlookText(activity)}`, ...steps].join(
    "\n",
  );
}
