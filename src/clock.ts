import { setTimeout } from "node:timers/promises";

/** Time is passed in, so that the simulator can own it. */
export interface Clock {
  /** Wall time, in milliseconds since the epoch. */
  now(): number;
  /** Milliseconds that never go back, but may stand still while the machine sleeps. */
  monotonic(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  sleep: (ms, signal) => setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => undefined),
};

/** The leases of one commit share a few times, and formatting them anew for each costs more than hashing their keys. */
const formatted = new Map<number, string>();

export function isoTime(ms: number): string {
  const known = formatted.get(ms);
  if (known) return known;
  if (formatted.size >= 64) formatted.clear();
  const text = new Date(ms).toISOString();
  formatted.set(ms, text);
  return text;
}
