import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { rename } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { z } from "zod";
import { shortDigest } from "../digest.js";
import { namesIn, replaceFile } from "../files.js";
import { identify, isAlive } from "../workers/process-identity.js";
import { inhibitorOf, keepAwake } from "./awake.js";
import { type Manifest, manifestSchema } from "./manifest.js";
import type { Host, Snapshot } from "./ports.js";
import { removeTree } from "./remove-tree.js";
import { FOLD_VERSION } from "./rules/fold.js";

const storedManifest = manifestSchema.extend({
  process: z.object({ pid: z.number(), startTime: z.string(), bootId: z.string() }),
});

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

  saveManifest(manifest: Manifest): void {
    replaceFile(join(this.runs, manifest.run, "manifest.json"), JSON.stringify({ ...manifest, process: this.process }));
  }

  manifests(): (Manifest & { dead: boolean })[] {
    return namesIn(this.runs).flatMap((run) => {
      const stored = unlessDamaged(() =>
        storedManifest.parse(JSON.parse(readFileSync(join(this.runs, run, "manifest.json"), "utf8"))),
      );
      return stored ? [{ ...stored, dead: stored.abandoned || !isAlive(stored.process) }] : [];
    });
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

  loadSnapshot(epic: string): Snapshot | undefined {
    const path = ["open", "merged"].map((state) => join(this.folds, `${epic}.${state}`)).find(existsSync);
    return path === undefined ? undefined : unlessDamaged(() => deserialize(readFileSync(path)));
  }

  saveSnapshot(snapshot: Snapshot): void {
    const { id, merged } = snapshot.epic;
    replaceFile(join(this.folds, `${id}.${merged ? "merged" : "open"}`), serialize(snapshot));
    if (merged) rmSync(join(this.folds, `${id}.open`), { force: true });
  }

  firstTime(key: string): boolean {
    const path = join(this.home, "told", shortDigest(key, 24));
    if (existsSync(path)) return false;
    unlessDamaged(() => replaceFile(path, ""));
    return true;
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
