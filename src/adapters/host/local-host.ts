import { existsSync, mkdirSync, readFileSync, rmSync, type Stats, unwatchFile, watchFile } from "node:fs";
import { rename } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { z } from "zod";
import { shortDigest } from "../../digest.js";
import { asDiskFull, diskFull, isNearlyFull, isNoSpace, Reserve, replaceIfRoom } from "../../disk.js";
import { type Manifest, manifestSchema, type UnlistedRun } from "../../driver/manifest.js";
import type { Host } from "../../driver/ports.js";
import { FOLD_VERSION } from "../../epic/fold/index.js";
import { isOver } from "../../epic/model/state.js";
import type { DiskFullError } from "../../errors.js";
import { namesIn, replaceFile } from "../../files.js";
import type { CachedFold } from "../../journal/port.js";
import { identify, isAlive } from "../../workers/process-identity.js";
import { inhibitorOf, keepAwake } from "./keep-awake.js";
import { keysOfDead, writeKeyNames } from "./key-names.js";
import { removeTree } from "./remove-tree.js";

const storedManifest = manifestSchema.extend({
  process: z.object({ pid: z.number(), startTime: z.string(), bootId: z.string() }),
});

const laterManifest = z.object({ version: z.number().gt(1) });

const MANIFEST = "manifest.json";
/** Read only if the manifest cannot be. */
const SPARE = "manifest.spare";
const KEYS = "keys";
const NUDGE_EVERY_MS = 250;

/** This machine. `home` is the project's folder in the state directory. */
export class LocalHost implements Host {
  readonly name = hostname();
  readonly runs: string;
  private readonly folds: string;
  private readonly process = identify(process.pid);

  constructor(
    private readonly home: string,
    readonly agent?: string,
  ) {
    this.runs = join(home, "runs");
    this.folds = join(home, `folds-${FOLD_VERSION}`);
  }

  memoryBytes(): number {
    return process.memoryUsage.rss();
  }

  keepAwake(): () => void {
    return keepAwake(inhibitorOf(process.platform, existsSync("/run/systemd/system")));
  }

  asDiskFull(error: unknown): DiskFullError | undefined {
    return asDiskFull(error);
  }

  checkRoom(): void {
    if (isNearlyFull(this.home)) throw diskFull(this.home);
  }

  saveManifest(manifest: Manifest): void {
    const text = JSON.stringify({ ...manifest, process: this.process });
    try {
      replaceFile(join(this.runs, manifest.run, SPARE), text);
      replaceFile(join(this.runs, manifest.run, MANIFEST), text, { durable: true });
      const keys = manifest.keys.map(({ key }) => key);
      if (this.process) writeKeyNames(join(this.runs, manifest.run, KEYS), this.process, keys);
    } catch (cause) {
      if (!isNoSpace(cause)) throw cause;
      if (!new Reserve(this.home).release()) throw diskFull(this.home, "failure", { cause });
      this.saveManifest(manifest);
    }
  }

  manifests(): (Manifest & { dead: boolean })[] {
    return namesIn(this.runs).flatMap((run) => {
      const stored = this.manifestOf(run);
      return stored ? [{ ...stored, dead: stored.abandoned || !isAlive(stored.process) }] : [];
    });
  }

  unlistedRuns(): UnlistedRun[] {
    return namesIn(this.runs).flatMap((run) => {
      // A run writes its manifest before its first worktree, so the worktrees are looked for first.
      const names = unlessDamaged(() => namesIn(join(this.runs, run))) ?? [];
      const worktrees = names.filter((name) => existsSync(join(this.runs, run, name, "tree")));
      return worktrees.length > 0 && !this.manifestOf(run) && !this.isOfLaterVersion(run) ? [{ run, worktrees }] : [];
    });
  }

  keysOfUnlisted(run: string): string[] {
    const isUnlisted = namesIn(this.runs).includes(run) && !this.manifestOf(run) && !this.isOfLaterVersion(run);
    return isUnlisted ? keysOfDead(join(this.runs, run, KEYS)) : [];
  }

  /**
   * The run leaves `runs` in one step: a manifest that outlived half of its worktree would have a successor save that as
   * work. What a crash leaves in the trash goes with the next run.
   */
  async forget(run: string): Promise<void> {
    const trash = join(this.home, "trash");
    mkdirSync(trash, { recursive: true });
    await rename(join(this.runs, run), join(trash, run)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    for (const name of namesIn(trash)) await removeTree(join(trash, name));
  }

  unmergedEpics(): string[] {
    return namesIn(this.folds).flatMap((name) => /^(.+)\.open$/.exec(name)?.[1] ?? []);
  }

  loadFold(epic: string): CachedFold | undefined {
    const path = ["open", "merged"].map((state) => join(this.folds, `${epic}.${state}`)).find(existsSync);
    return path === undefined ? undefined : unlessDamaged(() => deserialize(readFileSync(path)));
  }

  saveFold(cached: CachedFold): void {
    const { id } = cached.epic;
    const isOpen = !isOver(cached.epic) && !cached.foreign;
    replaceIfRoom(join(this.folds, `${id}.${isOpen ? "open" : "merged"}`), serialize(cached));
    if (!isOpen) rmSync(join(this.folds, `${id}.open`), { force: true });
  }

  nudge(epic: string): void {
    replaceIfRoom(join(this.home, "nudges", epic), "");
  }

  onNudge(epic: string, wake: () => void): () => void {
    const path = join(this.home, "nudges", epic);
    // A `stat` now and then works on every disk, where `watch` does not.
    const listener = ({ ino }: Stats): void => void (ino !== 0 && wake());
    watchFile(path, { interval: NUDGE_EVERY_MS, persistent: false }, listener);
    return () => unwatchFile(path, listener);
  }

  firstTime(key: string): boolean {
    const path = join(this.home, "told", shortDigest(key, 24));
    if (existsSync(path)) return false;
    unlessDamaged(() => replaceFile(path, ""));
    return true;
  }

  private manifestOf(run: string): z.infer<typeof storedManifest> | undefined {
    const read = (name: string): z.infer<typeof storedManifest> | undefined =>
      storedManifest.safeParse(this.jsonOf(run, name)).data;
    return read(MANIFEST) ?? read(SPARE);
  }

  private isOfLaterVersion(run: string): boolean {
    return laterManifest.safeParse(this.jsonOf(run, MANIFEST)).success;
  }

  private jsonOf(run: string, name: string): unknown {
    return unlessDamaged(() => JSON.parse(readFileSync(join(this.runs, run, name), "utf8")));
  }
}

/** For files that a power cut may have left empty, and that Drover can do without. */
function unlessDamaged<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
