import { execFile } from "node:child_process";
import { readdirSync, rmSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { setImmediate, setTimeout } from "node:timers/promises";
import { replaceFile, textOf } from "../../files.js";
import { onDisk, statsOf } from "./tree-paths.js";

/** Past this many entries `find` is quicker, though it costs a process. */
const MOST_WALKED = 500;
const MOST_FINDS = 4;
const MOST_TICK_WAITS = 20;
/** A name that is not ASCII may not survive as an argument. */
const PLAIN = /^[ -~]+$/;

/**
 * A moment, with a note on how the worktree then was. No program can edit, add, remove, move or chmod a file without
 * moving its change time or its folder's, so those times say what has been touched since.
 */
export class Mark {
  constructor(
    private readonly file: string,
    private readonly tree: string,
  ) {}

  /** Empty if there is no mark. */
  get note(): string {
    return textOf(this.file);
  }

  /** It returns once the disk's clock has moved on, so that any later change is newer. A coarse clock gets no mark. */
  async set(note: string): Promise<void> {
    const probe = `${this.file}-probe`;
    replaceFile(this.file, note);
    for (let waits = 0; waits < MOST_TICK_WAITS; waits++) {
      replaceFile(probe, "");
      if (statSync(probe).mtimeMs > statSync(this.file).mtimeMs) return;
      await setTimeout(1);
    }
    this.clear();
  }

  clear(): void {
    rmSync(this.file, { force: true });
  }

  /** False also if that cannot be told. */
  async isUntouched(): Promise<boolean> {
    return (await this.touched(true))?.length === 0;
  }

  /** The raw paths of the touched files and folders, with "" for the top. Undefined if that cannot be told. */
  async touched(firstOnly = false): Promise<string[] | undefined> {
    const sinceMs = statSync(this.file, { throwIfNoEntry: false })?.mtimeMs;
    if (sinceMs === undefined || sinceMs > Date.now() + 1) return undefined;
    try {
      return await this.walk(sinceMs, firstOnly);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).syscall) return undefined;
      throw error;
    }
  }

  private async walk(sinceMs: number, firstOnly: boolean): Promise<string[] | undefined> {
    const found: string[] = [];
    const handedOn: string[] = [];
    const paths = [""];
    for (const [count, path] of paths.entries()) {
      const stats = statsOf(this.tree, path || ".");
      if (!stats) return undefined;
      const isForFind = process.platform === "linux" && paths.length > MOST_WALKED && PLAIN.test(path);
      if (stats.isDirectory() && isForFind && handedOn.length < 2 * MOST_WALKED) {
        handedOn.push(path);
        continue;
      }
      if (stats.ctimeMs > sinceMs) found.push(path);
      if (firstOnly && found.length > 0) return found;
      if (!stats.isDirectory()) continue;
      for (const name of readdirSync(onDisk(this.tree, path), "latin1")) paths.push(path ? `${path}/${name}` : name);
      if (count % MOST_WALKED === MOST_WALKED - 1) await setImmediate();
    }
    const shares = Math.min(availableParallelism(), MOST_FINDS, handedOn.length);
    const parts = await Promise.all(
      Array.from({ length: shares }, (_, share) =>
        this.find(
          handedOn.filter((_, index) => index % shares === share),
          firstOnly,
        ),
      ),
    );
    return parts.every((part) => part !== undefined) ? found.concat(...parts) : undefined;
  }

  private find(folders: string[], firstOnly: boolean): Promise<string[] | undefined> {
    const args = [...folders.map((folder) => `./${folder}`), "-cnewer", this.file, "-print0"];
    const options = { cwd: this.tree, encoding: "latin1", maxBuffer: 2 ** 28 } as const;
    return new Promise((resolve) => {
      execFile("find", firstOnly ? [...args, "-quit"] : args, options, (error, stdout) =>
        resolve(error ? undefined : stdout.split("\0").flatMap((path) => path.slice("./".length) || [])),
      );
    });
  }
}
