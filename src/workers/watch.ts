import type { Clock } from "../clock.js";
import type { Supervision } from "./contract.js";
import { lastChange } from "./last-change.js";

const LOOK_EVERY_MS = 200;
const LINGER_MS = 2000;

interface Signs {
  /** On the monotonic clock. */
  lastOutputAt(): number;
  hasResult(): boolean;
}

/** Resolves with the reason to stop a worker, or with none once `over` aborts. */
export async function watch(
  { worktree, stallAfterMs, timeoutMs }: Supervision,
  signs: Signs,
  over: AbortSignal,
  clock: Clock,
): Promise<"lingered" | "stalled" | "timed-out" | undefined> {
  const began = clock.monotonic();
  let changedAt = began;
  let resultAt: number | undefined;
  const quiet = (): boolean => clock.monotonic() - Math.max(changedAt, signs.lastOutputAt()) >= stallAfterMs;
  for (;;) {
    await clock.sleep(LOOK_EVERY_MS, over);
    if (over.aborted) return undefined;
    const now = clock.monotonic();
    if (resultAt === undefined && signs.hasResult()) resultAt = now;
    if (resultAt !== undefined && now - resultAt >= LINGER_MS) return "lingered";
    if (now - began >= timeoutMs) return "timed-out";
    // The worktree is walked only after a whole silence, so a worker that talks costs nothing.
    if (resultAt === undefined && quiet()) {
      const wallTime = await lastChange(worktree, over);
      changedAt = clock.monotonic() - Math.max(0, clock.now() - wallTime);
      if (!over.aborted && quiet()) return "stalled";
    }
  }
}
