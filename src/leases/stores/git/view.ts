import type { Branches, Swap } from "./branches.js";
import { corrupt } from "./faults.js";
import { type File, parseStored } from "./format.js";
import type { Place } from "./objects/database.js";

/** A shard at one commit, with the files read from it so far. An absent file is undefined. */
export interface Snapshot {
  tip: string;
  files: Map<string, unknown>;
}

/** Judges each tip of shard 0 that `fetch` brings, before anything is read from it. It throws to refuse one. */
export type Inspector = (branches: Branches, fetch: () => Promise<Map<number, string>>) => Promise<Map<number, string>>;

/** The shards as one decision sees them: from the cache at first, and from the remote once fetched. */
export class View {
  /** Shards fetched since this view was made. Only they can answer without a push. */
  readonly fresh = new Set<number>();
  /** Shards that a fetch found changed. */
  readonly moved = new Set<number>();
  private readonly snapshots = new Map<number, Snapshot | undefined>();

  constructor(
    readonly branches: Branches,
    /** The newest snapshot of each shard, shared among the views of a process to save reading files again. */
    private readonly recent: Map<number, Snapshot>,
    private readonly inspect: Inspector = (_branches, fetch) => fetch(),
  ) {}

  tip(shard: number): string | undefined {
    if (!this.snapshots.has(shard))
      this.adopt(shard, /^(\w{40}|\w{64})$/.exec(this.branches.cache.note(`tip-${shard}`) ?? "")?.[0]);
    return this.snapshots.get(shard)?.tip;
  }

  /** Brings these shards up to date, and no others. Unless `mayLack`, one that is missing makes all seem so. */
  async fetch(shards: readonly number[], mayLack = false): Promise<void> {
    if (shards.length === 0) return;
    const known = shards.flatMap((shard) => this.tip(shard) ?? []);
    const tips = await this.inspect(this.branches, () => this.branches.fetch(mayLack ? "all" : shards, known));
    for (const shard of shards) {
      const tip = tips.get(shard);
      this.fresh.add(shard);
      if (tip === this.tip(shard)) continue;
      this.moved.add(shard);
      this.adopt(shard, tip);
      this.branches.cache.keepNote(`tip-${shard}`, tip ?? "");
    }
  }

  /** Reads the files that have not been read yet, so that `get` can give them. */
  async load(files: readonly File<unknown>[]): Promise<void> {
    const unread = new Map<string, File<unknown> & Place>();
    for (const file of files) {
      const commit = this.tip(file.shard);
      if (!commit || this.snapshots.get(file.shard)?.files.has(file.path)) continue;
      unread.set(`${commit}:${file.path}`, { ...file, commit });
    }
    if (unread.size === 0) return;
    const { location } = this.branches;
    const texts = await this.branches.readFiles([...unread.values()]);
    for (const [index, { shard, path, schema }] of [...unread.values()].entries()) {
      const text = texts[index];
      const value = text === undefined ? undefined : parseStored(location, `${path} in shard ${shard}`, schema, text);
      this.snapshots.get(shard)?.files.set(path, value);
    }
  }

  get<T>({ shard, path }: File<T>): T | undefined {
    return this.snapshots.get(shard)?.files.get(path) as T | undefined;
  }

  require<T>(file: File<T>): T {
    const value = this.get(file);
    if (value !== undefined) return value;
    throw corrupt(this.branches.location, `shard ${file.shard} has no ${file.path}, so it is not one of Drover's`);
  }

  /** Takes in a commit that has landed, with the files that it wrote. */
  advance({ shard, to }: Swap, written: Map<string, unknown>, fromScratch: boolean): void {
    const kept = fromScratch ? [] : (this.snapshots.get(shard)?.files ?? []);
    this.recent.set(shard, { tip: to, files: new Map([...kept, ...written]) });
    this.adopt(shard, to);
    this.branches.cache.keepNote(`tip-${shard}`, to);
  }

  private adopt(shard: number, tip: string | undefined): void {
    if (tip && this.recent.get(shard)?.tip !== tip) this.recent.set(shard, { tip, files: new Map() });
    this.snapshots.set(shard, tip ? this.recent.get(shard) : undefined);
  }
}
