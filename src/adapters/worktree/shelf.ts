import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Pool } from "../../driver/ports.js";
import { namesIn } from "../../files.js";
import { removeTree } from "../host/remove-tree.js";

const WORKTREE = "worktree";
const IDLE = "idle";
const HELD = "held-by-";

/**
 * The worktrees that outlive a run. Each keeps one path for good, since what `setup` installs may hold it. Beside each is
 * one marker that says who has it. The marker is only ever renamed, so one process wins, and a crash leaves no doubt.
 */
export class Shelf {
  private readonly folder: string;

  constructor(private readonly runs: string) {
    this.folder = join(dirname(runs), "warm");
  }

  /** The folder for a new worktree of the run. */
  add(run: string, pool: Pool): string {
    const slot = join(this.folder, `${pool}-${randomBytes(4).toString("hex")}`);
    mkdirSync(slot, { recursive: true, mode: 0o700 });
    writeFileSync(join(slot, HELD + run), "This file's name says which run has the worktree.\n");
    mkdirSync(join(slot, WORKTREE));
    return join(slot, WORKTREE);
  }

  /** The folder of an idle worktree, which is now the run's. */
  claim(run: string, pool: Pool): string | undefined {
    const slot = this.slots(`${pool}-`).find((one) => pass(one, IDLE, HELD + run));
    return slot && join(slot, WORKTREE);
  }

  /** Frees the worktrees of a run that is forgotten. Until then, one of them may hold unsaved work. */
  async release(run: string): Promise<void> {
    if (existsSync(join(this.runs, run))) return;
    for (const slot of this.slots()) pass(slot, HELD + run, IDLE);
    await this.sweep();
  }

  /** Removes all that no run has. It gives how many. */
  empty(): Promise<number> {
    for (const slot of this.slots()) pass(slot, IDLE, `${HELD}nobody`);
    return this.sweep();
  }

  isHeldBy(run: string, folder: string): boolean {
    return dirname(dirname(folder)) === this.folder && existsSync(join(dirname(folder), HELD + run));
  }

  /** For the folder of a worktree that the caller's run has. */
  remove(folder: string): Promise<void> {
    return removeTree(dirname(folder));
  }

  /** A worktree whose run is gone without a release may still have a worker in it, so it is not used again. */
  private async sweep(): Promise<number> {
    let removed = 0;
    for (const slot of this.slots()) {
      const names = await readdir(slot).catch((): string[] => []);
      const marker = names.find((name) => name === IDLE || name.startsWith(HELD));
      const isLost = marker
        ? marker !== IDLE &&
          !existsSync(join(this.runs, marker.slice(HELD.length))) &&
          pass(slot, marker, `${HELD}nobody`)
        : names.includes(WORKTREE);
      if (!isLost) continue;
      await removeTree(slot);
      removed++;
    }
    return removed;
  }

  private slots(prefix = ""): string[] {
    return namesIn(this.folder).flatMap((name) => (name.startsWith(prefix) ? join(this.folder, name) : []));
  }
}

function pass(slot: string, from: string, to: string): boolean {
  try {
    renameSync(join(slot, from), join(slot, to));
    return true;
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}
