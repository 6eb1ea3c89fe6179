import pLimit, { type LimitFunction } from "p-limit";
import type { Config } from "../../config/config.js";
import type { Pool } from "../ports.js";
import type { LanePorts, WorktreeLanes } from "./worktree-lanes.js";

const SPARE = "spare-";
const VERIFY = "verify-";
/** A review ahead needs no `setup`, so it leaves the warm worktrees to the lanes. */
export const REVIEW = "review-";

/** The epic's worktree and those of coherence reviews are in none: they seldom need `setup`, so a warm one would be wasted. */
export function poolOf(name: string): Pool | undefined {
  if (name.startsWith(VERIFY)) return "verify";
  return name.startsWith("ticket-") ? "agents" : undefined;
}

/** Whether the worktree waits in a pool or is `verify`'s, and so holds no agent's work. */
export function isPooled(name: string): boolean {
  return [SPARE, VERIFY, REVIEW].some((prefix) => name.startsWith(prefix));
}

/**
 * A run's worktrees that wait to be used again: up to `lanes` for agents, and up to `verifySlots` for `verify`, which no
 * agent enters. They are as their last use left them, so the taker must renew them.
 */
export class WorktreePools {
  private readonly idle: Record<Pool, string[]> = { agents: [], verify: [] };
  private readonly verifies: LimitFunction;
  private named = 0;

  constructor(
    private readonly ports: LanePorts,
    private readonly config: Pick<Config, "lanes" | "verifySlots" | "setupWhen">,
    private readonly lanes: WorktreeLanes,
    private readonly run: string,
  ) {
    this.verifies = pLimit(config.verifySlots ?? config.lanes);
  }

  /** Gives the name a worktree that waits in this run, or that an earlier run left, if there is one. */
  async take(name: string, pool: Pool): Promise<void> {
    const spare = pool === "agents" ? this.idle.agents.pop() : undefined;
    if (spare) return this.rename(spare, name);
    if (!this.config.setupWhen) return;
    // What `setup` made may hold its lane's number or ports, so it asks for the same lane.
    await this.lanes.prepare(name, await this.ports.worktrees.claim(this.run, name, pool));
  }

  /** After an agents' worktree's last use. Only a warm one keeps its lane, and what its `setup` started. */
  async giveBack(name: string): Promise<void> {
    const { config, lanes, ports, run } = this;
    const isWanted = lanes.has(name) && this.idle.agents.length < config.lanes;
    if (!isWanted || !config.setupWhen) await lanes.free(name);
    if (!isWanted) return ports.worktrees.remove(run, name);
    const spare = `${SPARE}${++this.named}`;
    await this.rename(name, spare);
    this.idle.agents.push(spare);
  }

  /** Waits until `verify`'s pool has a worktree to spare. Undefined if the signal comes first. */
  forVerify<T>(signal: AbortSignal, use: (name: string) => Promise<T>): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => resolve(undefined);
      if (signal.aborted) return giveUp();
      signal.addEventListener("abort", giveUp);
      this.verifies(async () => {
        signal.removeEventListener("abort", giveUp);
        if (signal.aborted) return undefined;
        const name = this.idle.verify.pop() ?? `${VERIFY}${++this.named}`;
        try {
          return await use(name);
        } finally {
          this.idle.verify.push(name);
        }
      }).then(resolve, reject);
    });
  }

  private rename(from: string, to: string): Promise<void> {
    return this.lanes.rename(from, to, () => this.ports.worktrees.rename(this.run, from, to));
  }
}
