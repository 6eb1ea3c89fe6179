import { cpSync, existsSync, readFileSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import type { Warmth } from "../../driver/ports.js";
import { replaceFile, textOf } from "../../files.js";
import { entriesOf, onDisk, statsOf } from "./tree-paths.js";

export const KEPT_SETUP = "kept-setup";
/** What `setup` and `copy` leave beside the files: git's settings, hooks and branches, and what is spared from commits. */
const RECORDS = ["git/common", "git/modules", "config", "spared.json"];
const AS_THEY_ARE = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };
const BETWEEN_PAUSES = 1000;

const warmthSchema = z.object({ version: z.literal(1), inputs: z.string(), lane: z.number() });
const stampsSchema = z.array(z.tuple([z.string(), z.string()]));

/** A worktree as `setup` left it: a stamp for each untracked file and folder, and a copy of git's state. Paths are raw. */
export class KeptSetup {
  private readonly tree: string;
  private readonly place: string;

  constructor(private readonly folder: string) {
    this.tree = join(folder, "tree");
    this.place = join(folder, KEPT_SETUP);
  }

  /** Undefined if there is no whole record. */
  get warmth(): Warmth | undefined {
    return this.read("warmth.json", warmthSchema);
  }

  /** Records all that is at and under the `roots`. Nothing is recorded if some of it cannot be read. */
  async save(roots: string[], warmth: Warmth): Promise<void> {
    this.drop();
    const stamps: [string, string][] = [];
    const paths = [...roots];
    try {
      for (const [count, path] of paths.entries()) {
        const stats = statsOf(this.tree, path);
        if (!stats) return;
        stamps.push([path, this.stampOf(path, stats)]);
        if (stats.isDirectory()) for (const { name } of entriesOf(this.tree, path)) paths.push(`${path}/${name}`);
        if (count % BETWEEN_PAUSES === 0) await setImmediate();
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EACCES") return;
      throw error;
    }
    copyRecords(this.folder, this.place);
    replaceFile(join(this.place, "stamps.json"), JSON.stringify(stamps));
    // Last, since it vouches for the rest.
    replaceFile(join(this.place, "warmth.json"), JSON.stringify({ version: 1, ...warmth }));
  }

  /** Whether each recorded path is a folder. Undefined if one of them was changed or removed. */
  async intact(): Promise<Map<string, boolean> | undefined> {
    const stamps = this.read("stamps.json", stampsSchema);
    if (!stamps || !textOf(join(this.place, "spared.json"))) return undefined;
    const made = new Map<string, boolean>();
    for (const [path, stamp] of stamps) {
      const stats = statsOf(this.tree, path);
      if (!stats || this.stampOf(path, stats) !== stamp) return undefined;
      made.set(path, stats.isDirectory());
      if (made.size % BETWEEN_PAUSES === 0) await setImmediate();
    }
    return made;
  }

  restore(): void {
    copyRecords(this.place, this.folder);
  }

  drop(): void {
    rmSync(join(this.place, "warmth.json"), { force: true });
    rmSync(this.place, { recursive: true, force: true });
  }

  private stampOf(path: string, stats: Stats): string {
    if (stats.isDirectory()) return String(stats.mode);
    // Each reset writes a submodule's link to its git directory again.
    if (stats.isFile() && path.endsWith("/.git")) return readFileSync(onDisk(this.tree, path), "latin1");
    // pnpm and uv link files from a store, and each further link moves the change time.
    return [stats.ino, stats.size, stats.mode, stats.mtimeMs, stats.nlink > 1 ? "linked" : stats.ctimeMs].join(" ");
  }

  private read<T>(name: string, schema: z.ZodType<T>): T | undefined {
    const text = textOf(join(this.place, name));
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      return undefined;
    }
  }
}

function copyRecords(from: string, to: string): void {
  for (const name of RECORDS) if (existsSync(join(from, name))) cpSync(join(from, name), join(to, name), AS_THEY_ARE);
}
