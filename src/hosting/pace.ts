import type { Clock } from "../clock.js";

/** Lets `burst` calls through at once, and after that one in each `everyMs`. A pause earns the burst back. */
export function pacing(clock: Clock, burst: number, everyMs: number): () => Promise<void> {
  let busyUntil = -Infinity;
  return async () => {
    const now = clock.monotonic();
    busyUntil = Math.max(busyUntil, now) + everyMs;
    const waitMs = busyUntil - now - burst * everyMs;
    if (waitMs > 0) await clock.sleep(waitMs);
  };
}
