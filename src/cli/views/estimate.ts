import { formatDuration } from "../../duration.js";
import type { Activity } from "../../project/progress.js";
import type { SignedOff } from "../../project/signoff.js";
import { counted } from "../../words.js";

const dollars = (usd: number): string => `$${usd.toFixed(2)}`;
const whole = (count: number): string => Math.round(count).toLocaleString("en");
const time = (ms: number): string => formatDuration(Math.max(1000, ms));

export function estimateText({ estimate }: SignedOff): string {
  if (!estimate) return "There is no estimate of cost or time, since no ticket has been merged in this repository yet.";
  const { usd, tokens, timeMs, tickets } = estimate;
  const cost = usd
    ? `${dollars(usd.likely)} (${dollars(usd.low)} to ${dollars(usd.high)})`
    : tokens && `${whole(tokens.likely)} tokens (${whole(tokens.low)} to ${whole(tokens.high)})`;
  const span = `${time(timeMs.likely)} (${time(timeMs.low)} to ${time(timeMs.high)})`;
  return `Going by ${counted(tickets, "earlier ticket")}, expect about ${[cost, span].filter(Boolean).join(" and ")}.`;
}

/** What is spent, against each budget that is set, and about how long the rest will take. */
export function outlookText({ usage, budget, leftMs }: Activity): string {
  const of = (limit: number | undefined, show: (amount: number) => string): string =>
    limit === undefined ? "" : ` of ${show(limit)}`;
  const spent = [
    budget.runs === undefined
      ? counted(usage.runs, "agent run")
      : `${usage.runs} of ${counted(budget.runs, "agent run")}`,
    (usage.tokens > 0 || budget.tokens !== undefined) && `${whole(usage.tokens)}${of(budget.tokens, whole)} tokens`,
    (usage.usd > 0 || budget.usd !== undefined) && `${dollars(usage.usd)}${of(budget.usd, dollars)}`,
  ];
  return spent.filter(Boolean).join(", ") + (leftMs === undefined ? "" : ` · about ${time(leftMs)} left`);
}
