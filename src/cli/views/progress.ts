import { createLogUpdate } from "log-update";
import colors from "picocolors";
import type { Progress } from "../../driver/ports.js";
import { formatDuration } from "../../duration.js";
import type { Epic } from "../../epic/model/state.js";
import { leadingOffer } from "../../epic/rules/offers.js";
import { costOf } from "../../epic/views/pull-request-text.js";
import { PLAIN } from "../../plain-names.js";
import { loggedEvents } from "../../project/log.js";
import { oneLine } from "../../words.js";
import { inert, printJson, printProgress } from "../output.js";
import { eventLines } from "./events.js";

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
  let epic: Epic | undefined;
  const draw = (): void => void (epic && panel(panelText(epic, began)));
  const timer = setInterval(draw, 1000).unref();
  return {
    report(progress) {
      if (progress.type === "entry") epic = progress.epic;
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

function panelText(epic: Epic, began: number): string {
  const { green, dim, cyan } = colors.createColors(!process.env.NO_COLOR);
  const tickets = [...epic.tickets.values()].filter(({ end }) => end !== "cancelled");
  const merged = tickets.filter(({ end }) => end).length;
  const filled = Math.round((BAR_WIDTH * merged) / Math.max(1, tickets.length));
  const since = (ms: number): string => formatDuration(Math.max(1000, Date.now() - ms));
  const offers = tickets.map((ticket) => ({ ...ticket, running: leadingOffer(ticket)?.running }));
  const running = [epic, ...tickets, ...offers].flatMap(({ id, running, record }) =>
    running
      ? [
          `  ${cyan(`${inert(id)} ${PLAIN.step[running.step]}`)} ${dim(`${since(Date.parse(running.at))} · ${inert(oneLine(record.title, 50))}`)}`,
        ]
      : [],
  );
  const bar = green("█".repeat(filled)) + dim("░".repeat(BAR_WIDTH - filled));
  return ["", `${bar} ${merged}/${tickets.length} merged · ${since(began)} · ${costOf(epic.usage)}`, ...running].join(
    "\n",
  );
}
