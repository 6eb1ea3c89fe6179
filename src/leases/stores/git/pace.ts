import type { Clock } from "../../../clock.js";

/** A busy store is given this many times as long as a silent one. */
export const BUSY_WAIT = 8;

const RIVALS_REMEMBERED_MS = 60_000;
/** Commits in a row on one shard before a writer steps aside. One that never loses cannot see who is waiting. */
const TURN_AMONG_RIVALS = 2;
const TURN_ALONE = 16;
const LONGEST_BACKOFF = 8;

/**
 * When to push. The last winner can push at once while the rest must fetch first, so left alone it would win for ever.
 * Times are counted in pushes, which makes the same rules fit a local disk and a distant forge.
 */
export class Pace {
  /** How long the last push took; or the last timed fetch, which takes about as long. */
  pushMs = 100;
  private rivalSeenAt = -Infinity;
  private cacheWasStale = false;
  private last = { shards: new Set<number>(), streak: 0, at: -Infinity };

  constructor(
    private readonly clock: Clock,
    private readonly random: () => number = Math.random,
  ) {}

  /** A push from the cache saves a fetch if it wins, and wastes a push if it loses. The last try predicts the next. */
  wantsFresh = (shard: number): boolean => this.cacheWasStale && !this.justWon(shard);

  /** Records what became of a guess that the cache was current on these shards. */
  sawCache(shards: readonly number[], wasStale: boolean): void {
    if (wasStale) this.rivalSeenAt = this.clock.monotonic();
    if (wasStale || !shards.every((shard) => this.justWon(shard))) this.cacheWasStale = wasStale;
  }

  won(shards: readonly number[], pushMs: number): void {
    this.pushMs = pushMs;
    const streak = shards.some((shard) => this.last.shards.has(shard)) ? this.last.streak + 1 : 1;
    this.last = { shards: new Set(shards), streak, at: this.clock.monotonic() };
  }

  /** Keeps `pushMs` current for a writer that is holding back, and so pushes nothing. */
  async timed(fetch: () => Promise<void>): Promise<void> {
    const sentAt = this.clock.monotonic();
    await fetch();
    this.pushMs = this.clock.monotonic() - sentAt;
  }

  /** Before a commit: after a run of wins, leaves these shards alone for long enough that a rival can fetch and push. */
  async giveWay(shards: readonly number[]): Promise<void> {
    const now = this.clock.monotonic();
    const turn = now - this.rivalSeenAt < RIVALS_REMEMBERED_MS ? TURN_AMONG_RIVALS : TURN_ALONE;
    if (!shards.some((shard) => this.justWon(shard))) this.last.streak = 0;
    if (this.last.streak < turn) return;
    await this.clock.sleep(this.last.at + this.gapMs() - now);
    this.last.streak = 0;
  }

  /** After a loss: a jittered wait that widens to thin the crowd. It stays short, since those who lose most are the oldest. */
  async backOff(losses: number, pushMs: number): Promise<void> {
    this.pushMs = pushMs;
    this.last.streak = 0;
    const pushes = Math.min(losses - 1, LONGEST_BACKOFF);
    await this.clock.sleep(Math.min(pushes * pushMs, 5000) * this.random());
  }

  justWon(shard: number): boolean {
    return this.last.shards.has(shard) && this.clock.monotonic() - this.last.at < this.gapMs();
  }

  private gapMs(): number {
    return Math.min(3 * this.pushMs, 10_000);
  }
}
