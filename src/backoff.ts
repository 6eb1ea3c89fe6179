/** How long to pause between the tries of something that keeps failing. */
export interface Backoff {
  /** The pause after the first failure. */
  firstMs: number;
  /** How many times longer each pause is than the last. By default, 2. */
  factor?: number;
  /** Where the pauses stop growing. By default, nowhere. */
  longestMs?: number;
  /** The share of a pause that chance may cut off, so that those who failed together part ways. By default, half. */
  jitter?: number;
}

/**
 * The pause after so many failures in a row, counted from 1. `random` gives numbers from 0 up to 1.
 * The caller sleeps on its own clock, and decides when to give up.
 */
export function backoffMs(backoff: Backoff, failures: number, random: () => number): number {
  const { firstMs, factor = 2, longestMs = Infinity, jitter = 0.5 } = backoff;
  return Math.min(firstMs * factor ** (failures - 1), longestMs) * (1 - jitter * random());
}
