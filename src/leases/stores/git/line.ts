// Writers that share only a remote cannot queue there, since joining a queue would be a write. So they go by age:
// each commit records about how long writers have had to wait, and a writer holds back until it has waited as long.
// That leaves the few oldest to race. This is advice: only the swap keeps the store safe.
import type { Clock } from "../../../clock.js";
import type { Changes } from "../../rules/draft.js";
import type { Grant } from "../../rules/state.js";
import { type Head, headFile } from "./format.js";
import type { Pace } from "./pace.js";
import type { View } from "./view.js";

/** How far one writer's wait moves the recorded wait towards itself. Much more makes it jump, and the branch stand idle. */
const WEIGHT = 0.1;
/** The recorded wait is kept this many pushes short of the true one, so that the next few writers are already trying. */
const HEAD_START = 12;
/** When a crowd arrives, the recorded wait rises at once to this part of a writer's wait. */
const CATCH_UP = 0.6;
/** A wait of this many pushes is no sign of a crowd: a fetch and a push, with one loss. */
const UNHINDERED = 4;
/** A writer that holds back looks again after this many pushes. If the shard has stood still, nobody is in line. */
const STILL = 8;
const LONGEST_MS = 60_000;
/** The part of a lease's remaining time that a write to it may spend holding back. */
const LEASE_SHARE = 1 / 4;

/** How long a writer should have waited before it pushes. Once the head is that old, those in line have gone. */
function dueMs(head: Head | undefined, now: number): number {
  const waitMs = Math.min(head?.waitMs ?? 0, LONGEST_MS);
  return head && now - head.order < waitMs ? waitMs : 0;
}

/** The wait to record, for a writer that found `beforeMs` and has itself waited `waitedMs`. */
function nextWaitMs(beforeMs: number, waitedMs: number, pushMs: number): number {
  // One that could not afford to hold back says nothing about the length of the line.
  const racedMs = Math.max(0, waitedMs - beforeMs);
  const steadyMs = beforeMs + WEIGHT * (racedMs - HEAD_START * pushMs);
  return Math.round(Math.max(0, steadyMs, CATCH_UP * (waitedMs - UNHINDERED * pushMs)));
}

/** How long these changes may be held back, so that no lease that they grant, renew or release runs out meanwhile. */
export function patienceMs(stored: readonly Grant[], { put, remove }: Changes, now: number): number {
  const changed = new Set([...put, ...remove].map(({ leaseId }) => leaseId));
  const live = stored.filter(({ leaseId, expiresAt }) => changed.has(leaseId) && expiresAt > now);
  return Math.min(...[...put, ...live].map(({ expiresAt }) => (expiresAt - now) * LEASE_SHARE));
}

/** One batch's place among the writers of its shards. */
export class PlaceInLine {
  private seen = { tips: "", since: 0 };
  /** For how long it has seen the shards stand still, if that is long enough to show that the line has gone. */
  private idleMs = 0;

  constructor(
    private readonly view: View,
    private readonly clock: Clock,
    private readonly pace: Pace,
    private readonly startedAt: number,
  ) {}

  /** True if it held back, and fetched the shards again. It never does once it has waited `longestMs`. */
  async holdBack(shards: readonly number[], longestMs: number): Promise<boolean> {
    const { view, clock, pace } = this;
    const now = clock.monotonic();
    const tips = shards.map((shard) => view.tip(shard)).join();
    if (tips !== this.seen.tips) this.seen = { tips, since: now };
    const waitedMs = now - this.startedAt;
    const ahead = shards.filter((shard) => !this.hasTurn(shard)).map((shard) => this.dueMs(shard));
    // The fetch that follows is part of the wait.
    const leftMs = Math.min(Math.max(0, ...ahead), longestMs) - waitedMs - pace.pushMs;
    const stillMs = STILL * pace.pushMs;
    this.idleMs = now - this.seen.since >= stillMs ? now - this.seen.since : 0;
    if (leftMs <= 0 || this.idleMs > 0) return false;
    await clock.sleep(Math.min(leftMs, Math.max(stillMs, waitedMs)));
    await pace.timed(() => view.fetch(shards));
    return true;
  }

  /** What the next commit on this shard should record. */
  waitMs(shard: number): number {
    if (this.hasTurn(shard)) return this.dueMs(shard);
    const waitedMs = this.clock.monotonic() - this.startedAt - this.idleMs;
    return nextWaitMs(this.idleMs > 0 ? 0 : this.dueMs(shard), waitedMs, this.pace.pushMs);
  }

  /** A winner may push again at once, which needs no fetch, until `Pace` makes it give way. */
  private hasTurn(shard: number): boolean {
    return this.pace.justWon(shard) && !this.view.moved.has(shard);
  }

  private dueMs(shard: number): number {
    return dueMs(this.view.get(headFile(shard)), this.clock.now());
  }
}
