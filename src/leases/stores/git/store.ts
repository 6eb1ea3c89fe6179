import { join } from "node:path";
import pLimit from "p-limit";
import { asDiskFull } from "../../../disk.js";
import { DroverError, messageOf } from "../../../errors.js";
import { stateDirectory } from "../../../state-directory.js";
import { groupCommit } from "../../group-commit.js";
import { type Answer, isRead, type LeaseCommand } from "../../rules/commands.js";
import { digest } from "../../rules/digest.js";
import type { Contention, HistoryPage, HistoryRange, Store, StoreOptions } from "../../store.js";
import { Branches } from "./branches.js";
import { Cache } from "./cache.js";
import { ConflictNotes } from "./conflicts.js";
import { GitFault, NoStore } from "./faults.js";
import { FORMAT_VERSION } from "./format.js";
import { contentionOf, historyOf } from "./history.js";
import { cachedManifest } from "./load.js";
import { type Location, locate } from "./location.js";
import { BUSY_WAIT, Pace } from "./pace.js";
import { type Context, homeOf, type Notary, TooWide, Transaction } from "./transaction.js";
import { type Snapshot, View } from "./view.js";

const PARTS_AT_ONCE = 8;

export async function openStore(address: string, options: StoreOptions): Promise<Store> {
  return new GitStore(await locate(address, "drover/claims", options), options).opened();
}

/** Where this machine keeps what it knows of a store. */
export function rootOf({ remote, branch }: Location, options: StoreOptions): string {
  return join(
    options.stateDirectory ?? stateDirectory(),
    "lease-stores",
    digest(`${remote.url}#${branch}`).slice(0, 24),
  );
}

export class GitStore implements Store {
  readonly submit = groupCommit((commands) => this.commit(commands));
  private readonly context: Omit<Context, "deadline">;
  private readonly recent = new Map<number, Snapshot>();
  private branches: Branches;
  private mayCreate: boolean;

  constructor(
    location: Location,
    private readonly options: StoreOptions,
    notary?: Notary,
  ) {
    const { clock, timeoutMs, create } = options;
    const root = rootOf(location, options);
    this.branches = new Branches(location, new Cache(root), timeoutMs);
    this.mayCreate = create !== undefined;
    const substrate = notary ? "log" : "git";
    this.context = { substrate, clock, notary, pace: new Pace(clock), conflicts: new ConflictNotes(root) };
  }

  /** A store that the cache knows is taken to exist, so that opening it costs no git process. */
  async opened(): Promise<this> {
    if (this.mayCreate && !cachedManifest(this.newView())) await this.submit({ op: "settings" });
    return this;
  }

  async *history(range: HistoryRange): AsyncIterable<HistoryPage> {
    await this.submit({ op: "settings" });
    const { branches } = this;
    try {
      yield* historyOf(branches, range);
    } catch (error) {
      if (error instanceof GitFault) this.leave(branches);
      throw error;
    }
  }

  contention(since: number): Promise<Contention> {
    return this.transact((_transaction, { branches }) => contentionOf(branches, since, this.context.conflicts.peek()));
  }

  async close(): Promise<void> {}

  /** Runs `use` on a new view; and once more, on a new cache, if the old one may be what failed. */
  async transact<T>(use: (transaction: Transaction, view: View) => Promise<T>): Promise<T> {
    const { clock, timeoutMs, create } = this.options;
    const context = { ...this.context, deadline: clock.monotonic() + BUSY_WAIT * timeoutMs };
    for (let caches = 1; ; ) {
      const view = this.newView();
      try {
        const result = await use(new Transaction(view, context), view);
        // Only the first use may make a store. One that vanishes later must not quietly start again, empty.
        this.mayCreate = false;
        if (view.branches.cache.isFull()) this.leave(view.branches);
        return result;
      } catch (error) {
        if (error instanceof NoStore && create && this.mayCreate) {
          const manifest = { version: FORMAT_VERSION, substrate: context.substrate, settings: create } as const;
          await new Transaction(view, context).create(manifest);
          this.mayCreate = false;
        } else if (error instanceof GitFault && caches++ === 1) {
          if (cachedManifest(view) || !view.branches.cache.isEmpty()) this.leave(view.branches);
        } else throw asUnavailable(error);
      }
    }
  }

  private async commit(commands: readonly LeaseCommand[]): Promise<Answer[]> {
    const manifest = cachedManifest(this.newView());
    const homes = commands.map((command) => (manifest ? homeOf(command, manifest) : 0));
    if (!commands.every(isRead)) await this.context.pace.giveWay(homes);
    try {
      return await this.transact((transaction) => transaction.commit(commands));
    } catch (error) {
      if (!(error instanceof TooWide)) throw error;
      const answers: Answer[] = [];
      const commitPart = async (positions: number[]): Promise<void> => {
        const part = await this.commit(positions.flatMap((position) => commands[position] ?? []));
        for (const [index, answer] of part.entries()) answers[positions[index] ?? 0] = answer;
      };
      const limit = pLimit(PARTS_AT_ONCE);
      await Promise.all(error.parts.map((positions) => limit(commitPart, positions)));
      return answers;
    }
  }

  private newView(): View {
    return new View(this.branches, this.recent, this.context.notary?.inspect);
  }

  private leave(old: Branches): void {
    if (old !== this.branches) return;
    this.branches = new Branches(old.location, old.cache.next(), this.options.timeoutMs);
    this.recent.clear();
  }
}

/** A full disk or a state directory that cannot be written is, to a caller, a store that cannot be reached. */
function asUnavailable(error: unknown): unknown {
  if (!(error instanceof Error && "syscall" in error)) return error;
  const full = asDiskFull(error, "unavailable");
  if (full) return full;
  const hint = "Make room, or set DROVER_STATE_DIR to a folder that you can write.";
  return new DroverError("unavailable", `Cannot use the lease cache: ${messageOf(error)}`, hint, { cause: error });
}
