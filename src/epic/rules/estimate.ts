import type { Policy } from "../model/policy.js";
import { type Epic, type Ticket, unfinished } from "../model/state.js";
import { AGENT_STEPS, LANE_STEPS } from "../model/steps.js";
import { patternsOf } from "./file-overlap.js";
import { longestChain } from "./graph.js";
import { isHotfix, isMaturing } from "./ticket-state.js";
import { leastRuns } from "./tiers.js";

/** Fewer tickets than this say too little about the spread, so the range is then at least half to double. */
const ENOUGH_TICKETS = 5;

interface Range {
  low: number;
  likely: number;
  high: number;
}

/** What the rest of an epic will take. An amount is null if the agents never reported it. */
export interface Estimate {
  /** How many merged tickets it goes by. */
  tickets: number;
  usd: Range | null;
  tokens: Range | null;
  timeMs: Range;
}

/** What one ticket took, fixes and retries included, for each agent run that it would have needed at the least. */
type Sample = Record<"usd" | "tokens" | "timeMs", number>;

/** Goes by the merged tickets of the `earlier` epics. There is none if no agent has delivered one. */
export function estimate(epic: Epic, policy: Policy, earlier: Epic[]): Estimate | null {
  const samples = earlier.flatMap(samplesIn);
  if (samples.length === 0) return null;
  const runs = Object.values(leastRuns(epic, policy)).reduce((sum, count) => sum + count);
  const total = (amount: keyof Sample, scale: number): Range | null => {
    const reported = samples.map((sample) => sample[amount] * scale).filter((value) => value > 0);
    return reported.length > 0 ? rangeOf(reported) : null;
  };
  const timeMs = total("timeMs", runs / usefulLanes(epic, policy)) ?? { low: 0, likely: 0, high: 0 };
  return { tickets: samples.length, usd: total("usd", runs), tokens: total("tokens", runs), timeMs };
}

function samplesIn(epic: Epic): Sample[] {
  const all = [...epic.tickets.values()];
  const merged = all.filter(({ end, usage }) => end === "merged" && usage.runs > 0);
  // The epic's own steps, such as each merge's coherence review, are shared out among its merged tickets.
  const share = (amount: "usd" | "tokens"): number =>
    Math.max(
      0,
      all.reduce((rest, { usage }) => rest - usage[amount], epic.usage[amount]),
    ) / merged.length;
  const [usd, tokens, timeMs] = [share("usd"), share("tokens"), epic.workedMs / merged.length];
  const ownRuns = 1 + epic.begun.filter((step) => step === "assess" || step === "epic-review").length / merged.length;
  return merged.map(({ usage, workedMs, begun }) => {
    const runs = LANE_STEPS.filter((step) => step in AGENT_STEPS && begun.includes(step)).length + ownRuns;
    return {
      usd: (usage.usd + usd) / runs,
      tokens: (usage.tokens + tokens) / runs,
      timeMs: (workedMs + timeMs) / runs,
    };
  });
}

/** The mean, between the 10th and the 90th percentile. */
function rangeOf(values: number[]): Range {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (share: number): number => sorted[Math.round((sorted.length - 1) * share)] ?? 0;
  const likely = values.reduce((sum, value) => sum + value) / values.length;
  const spread = values.length < ENOUGH_TICKETS ? 2 : 1;
  return { low: Math.min(at(0.1), likely / spread), likely, high: Math.max(at(0.9), likely * spread) };
}

/** How many tickets run at once on average, given the lanes, the blockers, and the tickets that run alone. */
function usefulLanes(epic: Epic, policy: Policy): number {
  const open = unfinished(epic).length;
  const alone = runningAlone(epic, policy).length;
  return open === 0 ? 1 : open / Math.max(longestChain(epic), alone + (open - alone) / policy.lanes);
}

function runningAlone(epic: Epic, policy: Policy): Ticket[] {
  if (policy.overlap === "allow") return [];
  const getsPlan = (ticket: Ticket): boolean => isMaturing(ticket, policy);
  return unfinished(epic).filter((ticket) => !isHotfix(ticket) && !getsPlan(ticket) && patternsOf(ticket).length === 0);
}

/** Says so if tickets that could run side by side will not, because their files are unknown. */
export function whyLanesAreWasted(epic: Epic, policy: Policy): string | undefined {
  const alone = runningAlone(epic, policy).length;
  if (policy.lanes === 1 || alone === 0 || longestChain(epic) === unfinished(epic).length) return undefined;
  const which =
    alone === 1 ? "1 ticket lists no `files`, so it runs" : `${alone} tickets list no \`files\`, so each runs`;
  return `${which} alone while the other lanes wait. List their files, or set \`overlap: allow\` in drover.yaml.`;
}
