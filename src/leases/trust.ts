import type { Clock } from "../clock.js";

/** When a request was sent, by both clocks: the wall clock can be set back, and the monotonic one can sleep. */
export interface Instant {
  wall: number;
  monotonic: number;
}

export function momentOf(clock: Clock): Instant {
  return { wall: clock.now(), monotonic: clock.monotonic() };
}

export function elapsedMs(since: Instant, clock: Clock): number {
  return Math.max(clock.now() - since.wall, clock.monotonic() - since.monotonic);
}

/** How much longer a holder may trust a lease: what remained, from the request's sending, less a margin. */
export function trustLeftMs(sent: Instant, remainingMs: number, clock: Clock): number {
  const marginMs = Math.min(remainingMs / 20, 30_000);
  return remainingMs - marginMs - elapsedMs(sent, clock);
}
