// A change of settings is slower than other writes and must win on every shard at once, so busy writers starve it.
// So after a loss it asks them to wait, one shard at a time. This is advice: only the swap keeps the store safe.
import pLimit from "p-limit";
import type { Clock } from "../../../clock.js";
import { headFile, type Manifest, range } from "./format.js";
import { loadChecked } from "./load.js";
import { Plan } from "./plan.js";
import type { View } from "./view.js";

/** The longest that writers wait if the change never comes. Its landing ends the wait. */
const QUIET_MS = 10_000;
const LOOK_AGAIN_MS = 300;
const ASKS_PER_SHARD = 20;
const SHARDS_AT_ONCE = 8;

/** `push` says whether a plan landed, and fetches its shards again if not. */
export async function askForQuiet(
  view: View,
  manifest: Manifest,
  clock: Clock,
  push: (plan: Plan) => Promise<boolean>,
): Promise<void> {
  async function ask(shard: number): Promise<void> {
    for (let asks = 0; asks < ASKS_PER_SHARD; asks++) {
      await loadChecked(view, manifest, [headFile(shard)]);
      const head = view.require(headFile(shard));
      const now = Math.ceil(clock.now());
      const plan = new Plan(view, manifest, false, Math.max(now, head.order + 1));
      plan.set(headFile(shard), { ...head, order: plan.order, quietUntil: now + QUIET_MS });
      if (await push(plan)) return;
    }
  }
  // Whatever goes wrong here, the next try of the change itself meets and reports.
  const limit = pLimit(SHARDS_AT_ONCE);
  await Promise.allSettled(range(manifest.settings.shards).map((shard) => limit(ask, shard)));
}

/** One batch's answer to such a request. */
export class Quiet {
  /** It bounds the wait where clocks are skewed. A batch may have stood in line for long before it. */
  private firstAskedAt: number | undefined;

  constructor(
    private readonly view: View,
    private readonly clock: Clock,
  ) {}

  /** True if it waited, and fetched the shards again. */
  async keep(shards: readonly number[]): Promise<boolean> {
    const { view, clock } = this;
    if (!shards.some((shard) => clock.now() < (view.get(headFile(shard))?.quietUntil ?? 0))) return false;
    this.firstAskedAt ??= clock.monotonic();
    if (clock.monotonic() - this.firstAskedAt > QUIET_MS) return false;
    await clock.sleep(LOOK_AGAIN_MS);
    await view.fetch(shards);
    return true;
  }
}
