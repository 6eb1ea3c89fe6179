import { createHash } from "node:crypto";
import { closeSync, lstatSync, openSync, readlinkSync, readSync, rmSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { ensureFile, replaceFile, textOf } from "../../files.js";
import { LITTER } from "../../git/settings.js";
import { foldersOf, isWithin, onDisk, statsOf } from "./tree-paths.js";
import { isOpener, type Listing, type WorktreeGit } from "./worktree-git.js";

/** Git tries each pattern on each file, so a new folder with more files than this gets one pattern for all of them. */
const MOST_PATTERNS = 100;
const CHUNK = Buffer.allocUnsafe(2 ** 16);

const recordSchema = z.object({
  version: z.literal(1),
  /** Files and folders from `copy`. */
  copied: z.array(z.string()).default([]),
  /** Folders from `copy` that the user's checkout ignores, by whatever rule. So does the worktree. */
  ignoredCopies: z.array(z.string()).default([]),
  /** Each file that `setup` made, its stamp at the last reset, and the digest of what `setup` wrote. */
  made: z.array(z.tuple([z.string(), z.string(), z.string()])).default([]),
  /** Files and folders that were ignored after `setup`. A worker may stop that, as by checking out an older commit. */
  ignored: z.array(z.string()).default([]),
  /** Folders that a worker's git ignores as a whole. */
  large: z.array(z.string()).default([]),
});

export type SparedRecord = z.input<typeof recordSchema>;

/** The untracked files of one worktree that are no agent's work. Its paths are raw, and it is stored beside the worktree. */
export class Spared {
  private readonly copied: Set<string>;
  private readonly made: Map<string, { stamp: string; digest: string }>;
  private readonly large: Set<string>;
  private ignored: Set<string>;
  private ignoredCopies: string[];

  /** The `fallback` is for a worktree that has no record, or a damaged one. */
  constructor(
    private readonly git: WorktreeGit,
    fallback: () => SparedRecord,
  ) {
    const { copied, ignoredCopies, made, ignored, large } = stored(this.file) ?? recordSchema.parse(fallback());
    this.copied = new Set(copied);
    this.ignoredCopies = ignoredCopies;
    this.made = new Map(made.map(([path, stamp, digest]) => [path, { stamp, digest }]));
    this.ignored = new Set(ignored);
    this.large = new Set(large);
  }

  private get file(): string {
    return join(this.git.folder, "spared.json");
  }

  /** Whether `copy` or `setup` put a file at this path, whatever has become of it. */
  names(path: string): boolean {
    return isWithin(this.copied, path) || this.made.has(path);
  }

  /** Whether `setup` made the file, and no ignore rule of the project's hid it. */
  wasMade(path: string): boolean {
    return this.made.has(path);
  }

  wasIgnored(path: string): boolean {
    return isWithin(this.ignored, path);
  }

  /** Whether the file stays out of a commit. The worker began at `sinceMs`. */
  covers(path: string, sinceMs: number): boolean {
    if (isWithin(this.copied, path)) return true;
    const made = this.made.get(path);
    const stats = made || this.wasIgnored(path) ? statsOf(this.git.tree, path) : undefined;
    if (!stats) return false;
    if (!made) return stats.ctimeMs < sinceMs && !foldersOf(path).some((folder) => this.wasMoved(folder, sinceMs));
    return made.stamp === stampOf(stats) || made.digest === this.digestOf(path, stats);
  }

  /** `folders` are those that the copying made, and `ignored` are those of them that stay ignored. */
  addCopies(files: string[], folders: ReadonlySet<string>, ignored: string[]): void {
    this.ignoredCopies = ignored;
    for (const path of files) this.copied.add(path);
    this.findLarge(files, (folder) => folders.has(folder));
    this.save();
  }

  /** Takes each untracked file for one that `setup` made. */
  async addMade({ entries, untracked }: Listing, ignored: string[]): Promise<void> {
    const files = untracked.filter((path) => !isWithin(this.copied, path));
    for (const [count, path] of files.entries()) {
      const stats = statsOf(this.git.tree, path);
      if (stats) this.made.set(path, { stamp: stampOf(stats), digest: this.digestOf(path, stats) });
      if (count % 200 === 0) await setImmediate();
    }
    const tracked = new Set(entries.flatMap(({ path }) => (isOpener(path) ? [] : foldersOf(path))));
    this.findLarge(files, (folder) => !tracked.has(folder));
    // Git takes a nested repository as a whole, so only a pattern for its folder hides it.
    for (const { path } of entries) if (isOpener(path)) this.large.add(dirname(path));
    // Git also lists a folder that merely holds nothing but ignored files.
    const holders = new Set(ignored.flatMap((path) => foldersOf(path.slice(0, -1))));
    this.ignored = new Set(ignored.map((path) => path.replace(/\/$/, "")).filter((path) => !holders.has(path)));
    this.save();
  }

  /** These files are an agent's work now. */
  release(paths: string[]): void {
    if (paths.filter((path) => this.made.delete(path)).length > 0) this.save();
  }

  /** For a reset: what `verify` or a reviewer did to these files must not pass for the next agent's work. */
  async settle(): Promise<void> {
    if (this.large.size > 0) {
      this.showToGit();
      const { untracked } = await this.git.withCopyOf(this.git.index, (git) => git.list());
      const strays = untracked.filter((path) => isWithin(this.large, path) && !this.names(path));
      for (const path of strays) rmSync(onDisk(this.git.tree, path), { force: true });
      this.hideFromGit();
    }
    let changed = false;
    for (const [path, made] of this.made) {
      const stats = statsOf(this.git.tree, path);
      if (!stats || made.stamp === stampOf(stats)) continue;
      made.stamp = stampOf(stats);
      changed = true;
    }
    if (changed) this.save();
  }

  /** So that `git add --all`, `git stash -u` and `git clean` pass them by. */
  hideFromGit(): void {
    const files = [...this.copied, ...this.made.keys()].filter((path) => !isWithin(this.large, path));
    this.exclude([...this.large, ...files]);
  }

  /** It also drops any pattern that a worker added. */
  showToGit(): void {
    this.exclude([]);
  }

  save(): void {
    const record: SparedRecord = {
      version: 1,
      copied: [...this.copied],
      ignoredCopies: this.ignoredCopies,
      made: [...this.made].map(([path, { stamp, digest }]) => [path, stamp, digest]),
      ignored: [...this.ignored],
      large: [...this.large],
    };
    replaceFile(this.file, JSON.stringify(record), { durable: this.made.size + this.copied.size > 0 });
  }

  /** Moving a folder changes its ctime, but not its mtime, nor any time of its files. */
  private wasMoved(folder: string, sinceMs: number): boolean {
    const stats = statsOf(this.git.tree, folder);
    return !!stats && stats.ctimeMs >= sinceMs && stats.ctimeMs > stats.mtimeMs;
  }

  /** All that a worktree ignores besides its .gitignore files is written here. */
  private exclude(paths: string[]): void {
    const pattern = (path: string): string => `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}`;
    const patterns = [...LITTER, ...[...this.ignoredCopies, ...paths].map(pattern)];
    ensureFile(join(this.git.common, "info", "exclude"), Buffer.from(`${patterns.join("\n")}\n`, "latin1"));
  }

  private findLarge(files: string[], isNew: (folder: string) => boolean): void {
    const counts = new Map<string, number>();
    for (const path of files) {
      const folder = foldersOf(path).find(isNew);
      if (folder) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    }
    for (const [folder, count] of counts) if (count > MOST_PATTERNS) this.large.add(folder);
  }

  /** Empty for a file that cannot be read. */
  private digestOf(path: string, stats: Stats): string {
    const place = onDisk(this.git.tree, path);
    const hash = createHash("sha1").update(stats.isFile() ? `file ${stats.mode & 0o100}\0` : "link\0");
    if (stats.isSymbolicLink()) hash.update(readlinkSync(place, "buffer"));
    if (!stats.isFile()) return hash.digest("base64");
    let file: number | undefined;
    try {
      file = openSync(place, "r");
      for (let size = readSync(file, CHUNK); size > 0; size = readSync(file, CHUNK))
        hash.update(CHUNK.subarray(0, size));
      return hash.digest("base64");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EACCES") return "";
      throw error;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}

function stampOf({ ino, size, mode, mtimeMs, ctimeMs }: Stats): string {
  return [ino, size, mode, mtimeMs, ctimeMs].join(" ");
}

function stored(file: string): z.output<typeof recordSchema> | undefined {
  if (!lstatSync(file, { throwIfNoEntry: false })) return undefined;
  const text = textOf(file);
  try {
    return recordSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
