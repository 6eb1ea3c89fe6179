import { formatDuration } from "../../duration.js";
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
const USD = { style: "currency", currency: "USD" } as const;
const DOLLARS = new Intl.NumberFormat("en", USD);
const PART_OF_A_CENT = new Intl.NumberFormat("en", { ...USD, maximumSignificantDigits: 2 });
const EXACT_DOLLARS = new Intl.NumberFormat("en", { ...USD, maximumFractionDigits: 8 });
const MOST_NAMED = 2;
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

export function amountText(amount: number, measure: keyof Usage, exact = false): string {
  if (measure === "runs") return counted(amount, "run");
  if (measure === "tokens") return `${exact ? amount.toLocaleString("en") : COMPACT.format(amount)} tokens`;
  return (exact ? EXACT_DOLLARS : amount > 0 && amount < 0.01 ? PART_OF_A_CENT : DOLLARS).format(amount);
}

export function usageText(usage: Usage, exact = false): string {
  const reported = (["usd", "tokens", "runs"] as const).filter((measure) => measure === "runs" || usage[measure] > 0);
  return reported.map((measure) => amountText(usage[measure], measure, exact)).join(" · ");
}

export function secondsText(ms: number): string {
  return ms >= 1000 ? formatDuration(ms) : "0s";
}

export function isFinished({ phase }: TicketRow): boolean {
  return phase === "merged" || phase === "cancelled";
}

export function stateText({ state, closedAs, phase, running, waitsFor }: TicketRow): string {
  if (closedAs) return closedAs;
  if (running) return `running: ${PLAIN.step[running]}`;
  if (phase === "queued" && waitsFor.length > 0) {
    const more = waitsFor.length > MOST_NAMED ? ` and ${waitsFor.length - MOST_NAMED} more` : "";
    return `waits for ${waitsFor.slice(0, MOST_NAMED).join(", ")}${more}`;
  }
  const name = PLAIN.ticketState[state];
  return phase === "waiting" && state !== "needs-human-spec" ? `waiting, ${name}` : name;
}
