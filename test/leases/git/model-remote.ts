import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../../src/clock.js";
import type { Branches } from "../../../src/leases/stores/git/branches.js";

/** Stands in for git and a slow remote, on virtual time, so that minutes of a crowd's races take a moment. */
export class ModelRemote {
  elapsedMs = 0;
  private readonly tips = new Map<number, string>();
  private readonly commits = new Map<string | undefined, Map<string, string | undefined>>();
  /** When each is next free. A crowd that races slows itself down, as it does a real remote. */
  private readonly cores = [0, 0];
  private readonly timers: { at: number; fire(): void }[] = [];

  constructor(
    private readonly random: () => number,
    /** A fetch or a push spends about this long on the way. */
    private readonly delayMs: number,
    /** It also needs one of the two cores for this long. */
    private readonly workMs: number,
  ) {}

  clock(skewMs = 0): Clock {
    return {
      now: () => Date.UTC(2030, 0, 1) + Math.round(this.elapsedMs + skewMs),
      monotonic: () => this.elapsedMs,
      sleep: (ms) => new Promise((fire) => this.timers.push({ at: this.elapsedMs + Math.max(0, ms), fire })),
    };
  }

  /** Moves time on until the work is done. */
  async run<T>(work: Promise<T>): Promise<T> {
    let isDone = false;
    work.finally(() => (isDone = true)).catch(() => undefined);
    while (!isDone) {
      // A store closes a batch on the next turn of the event loop.
      await setImmediate();
      await setImmediate();
      const timer = this.timers.sort((a, b) => b.at - a.at).pop();
      this.elapsedMs = timer?.at ?? this.elapsedMs;
      timer?.fire();
    }
    return work;
  }

  readonly branches: Pick<Branches, "fetch" | "push" | "write" | "readFiles"> = {
    fetch: () => this.call(() => new Map(this.tips)),
    push: (swaps) =>
      this.call(() => {
        if (swaps.some(({ shard, from }) => this.tips.get(shard) !== from)) {
          return { outcome: "refused", result: { exitCode: 1, stdout: Buffer.alloc(0), stderr: "stale info" } };
        }
        for (const { shard, to } of swaps) this.tips.set(shard, to);
        return { outcome: "landed" };
      }),
    write: async (commits) =>
      commits.map(({ shard, parent, files }) => ({ shard, from: parent, to: this.commit(parent, files) })),
    readFiles: async (places) => places.map(({ commit, path }) => this.commits.get(commit)?.get(path)),
  };

  /** Changes a file at the tip of shard 0, as another program might. */
  rewrite(path: string, change: (value: object) => object): void {
    const files = this.commits.get(this.tips.get(0));
    const text = JSON.stringify(change(JSON.parse(files?.get(path) ?? "")));
    this.tips.set(0, this.commit(this.tips.get(0), new Map([[path, text]])));
  }

  private commit(parent: string | undefined, files: Map<string, string | undefined>): string {
    const id = String(this.commits.size).padStart(40, "0");
    this.commits.set(id, new Map([...(this.commits.get(parent) ?? []), ...files]));
    return id;
  }

  private async call<T>(atTheRemote: () => T): Promise<T> {
    const { sleep } = this.clock();
    await sleep(this.delayMs * (0.8 + 0.2 * this.random()));
    const [freeAt = 0] = this.cores.sort((a, b) => a - b);
    this.cores[0] = Math.max(freeAt, this.elapsedMs) + this.workMs;
    await sleep(this.cores[0] - this.elapsedMs);
    const answer = atTheRemote();
    await sleep(this.delayMs * 0.1);
    return answer;
  }
}
