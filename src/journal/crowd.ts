import { type Backoff, backoffMs } from "../backoff.js";
import type { Author, Entry } from "../epic/model/events.js";

/** A remote worker that has written none of the last so many entries no longer counts. */
const REMEMBERED_ENTRIES = 200;
const AFTER_FAILED_PUSH: Backoff = { firstMs: 25, longestMs: 1000 };
const LONGEST_PAUSE_MS = 15_000;

/** The remote workers that write to a journal. The more they are, the more each must keep out of the others' way. */
export class Crowd {
  private readonly recent: (string | undefined)[] = [];

  get size(): number {
    return new Set(this.recent.filter((run) => run !== undefined)).size;
  }

  hear({ by }: Entry): void {
    this.recent.push(by.kind === "worker" ? by.run : undefined);
    if (this.recent.length > REMEMBERED_ENTRIES) this.recent.shift();
  }
}

/** A writer's failed pushes of one change. */
interface Failures {
  /** Those that another writer's entry explained. The last push is in neither count, since that is not known yet. */
  losses: number;
  refusals: number;
  /** How long the last try took. */
  tryMs: number;
}

/**
 * The pause after a failed push. Only one try can land at a time, and the rest just slow the remote. So a remote worker
 * that keeps losing waits out more and more of the others' tries. The driver, on which they all depend, does not.
 */
export function pauseMs(by: Author, failures: Failures, crowd: number, random: () => number): number {
  const { losses, refusals, tryMs } = failures;
  if (by.kind === "driver") return backoffMs(AFTER_FAILED_PUSH, refusals + 1, random);
  const leastMs = backoffMs(AFTER_FAILED_PUSH, losses + refusals + 1, random);
  if (by.kind !== "worker") return leastMs;
  const tries = Math.min(losses, crowd / 2);
  return Math.max(leastMs, Math.min(tries * tryMs, LONGEST_PAUSE_MS) * random());
}
