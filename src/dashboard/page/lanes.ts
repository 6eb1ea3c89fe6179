import type { StepRow } from "../../project/watch/contract.js";

/** A longer pause, such as a wait for a person, would squeeze the steps out of the picture. */
const LONGEST_PAUSE_MS = 30 * 60_000;

export interface Span {
  step: StepRow;
  fromMs: number;
  toMs: number;
}

/** A time in which steps ran with no long pause. */
export interface Stretch {
  fromMs: number;
  toMs: number;
  spans: Span[];
}

/** Oldest first. */
export function stretchesOf(steps: StepRow[], nowMs: number): Stretch[] {
  const stretches: Stretch[] = [];
  for (const step of steps.toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at))) {
    const fromMs = Date.parse(step.at);
    // Nobody knows when a step crashed: its end is recorded by the next run, which may be days later.
    const endedAt = step.outcome === "crashed" ? null : step.endedAt;
    const toMs = Math.max(fromMs, step.outcome === "running" ? nowMs : Date.parse(endedAt ?? step.at));
    const last = stretches.at(-1);
    const stretch = last && fromMs - last.toMs <= LONGEST_PAUSE_MS ? last : { fromMs, toMs, spans: [] };
    if (stretch !== last) stretches.push(stretch);
    stretch.spans.push({ step, fromMs, toMs });
    stretch.toMs = Math.max(stretch.toMs, toMs);
  }
  return stretches;
}

/** The journal names no lanes. So a step goes in its ticket's last lane if that is free, or else in the first that is. */
export function lanesOf(spans: Span[]): Span[][] {
  const lanes: Span[][] = [];
  const lastLane = new Map<string | null, Span[]>();
  for (const span of spans) {
    const isFree = (lane?: Span[]): boolean => lane !== undefined && (lane.at(-1)?.toMs ?? 0) <= span.fromMs;
    const lane = [lastLane.get(span.step.ticket), ...lanes].find(isFree) ?? [];
    if (lane.length === 0) lanes.push(lane);
    lane.push(span);
    lastLane.set(span.step.ticket, lane);
  }
  return lanes;
}
