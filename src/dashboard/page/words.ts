import { PLAIN } from "../../plain-names.js";
import type { Phase, TicketRow, Usage } from "../../project/watch/contract.js";

/** In the order of the progress bar. */
export const PHASES: Record<Phase, string> = {
  merged: "merged",
  delivering: "being built",
  maturing: "in spec or plan",
  waiting: "waiting",
  blocked: "blocked",
  queued: "not started",
  cancelled: "closed",
};

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const TIME = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function timeText(at: string): string {
  return Number.isNaN(Date.parse(at)) ? at : TIME.format(new Date(at));
}

/** The best measure that the agents report. */
export function measureOf(usage: Usage): keyof Usage {
  if (usage.usd > 0) return "usd";
  return usage.tokens > 0 ? "tokens" : "runs";
}

export function amountText(amount: number, measure: keyof Usage): string {
  if (measure === "usd") return DOLLARS.format(amount);
  return measure === "tokens" ? `${COMPACT.format(amount)} tokens` : counted(amount, "run");
}

export function usageText(usage: Usage): string {
  const reported = (["usd", "tokens", "runs"] as const).filter((measure) => measure === "runs" || usage[measure] > 0);
  return reported.map((measure) => amountText(usage[measure], measure)).join(" · ");
}

export function stateText({ state, closedAs, phase, running }: TicketRow): string {
  if (closedAs) return closedAs;
  if (running) return `running: ${PLAIN.step[running]}`;
  const name = PLAIN.ticketState[state];
  return phase === "waiting" && state !== "needs-human-spec" ? `waiting, ${name}` : name;
}
